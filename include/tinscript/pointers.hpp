// Keeps a script's `destroy` from leaving a dangling pointer in the host's members and globals.

#ifndef TINSCRIPT_POINTERS_HPP
#define TINSCRIPT_POINTERS_HPP

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include "../tinscript.h"

namespace tin::detail {

/// The pointers that scripts have stored. Addresses are ordered, since a base class or a member
/// may lie anywhere within its object.
class StoredPointers {
public:
    /// `holder` is the object that has the slot, or 0 for a global.
    template <class T> void record(T*& slot, TinObject holder) {
        auto old = by_slot_.find(address(&slot));
        if (old != by_slot_.end()) forget(old);
        if (!slot) return;
        auto clear = [](void* place, Address target) {
            T*& pointer = *static_cast<T**>(place);
            if (address(pointer) == target) pointer = nullptr;
        };
        by_slot_.emplace(address(&slot), Stored{&slot, address(slot), holder, clear});
        by_target_.emplace(address(slot), address(&slot));
    }

    /// Nulls the pointers into memory that is about to be freed, and forgets those within it.
    void release(TinVm* vm, const void* data, std::size_t size) {
        const Address start = address(data), end = start + size;
        auto incoming = by_target_.lower_bound({start, 0});
        while (incoming != by_target_.end() && incoming->first < end) {
            auto found = by_slot_.find((incoming++)->second);
            const Stored& stored = found->second;
            // The host may have freed a holder that has been withdrawn.
            if (stored.holder == 0 || tin_is_alive(vm, stored.holder)) {
                stored.clear(stored.slot, stored.target);
            }
            forget(found);
        }
        auto inside = by_slot_.lower_bound(start);
        while (inside != by_slot_.end() && inside->first < end) forget(inside++);
    }

private:
    using Address = std::uintptr_t;

    struct Stored {
        void* slot;
        Address target;
        TinObject holder;
        void (*clear)(void* slot, Address target);
    };

    static Address address(const void* pointer) { return reinterpret_cast<Address>(pointer); }

    void forget(std::map<Address, Stored>::iterator entry) {
        by_target_.erase({entry->second.target, entry->first});
        by_slot_.erase(entry);
    }

    std::map<Address, Stored> by_slot_;
    std::set<std::pair<Address, Address>> by_target_;
};

}  // namespace tin::detail

#endif
