// Keeps the end of an object from leaving a dangling pointer in the host's members and globals.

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
    /// `holder` is the object that has the slot, or 0 for a global. `object` is what it points to.
    template <class T> void record(T*& slot, TinObject holder, TinObject object) {
        auto old = by_slot_.find(address(&slot));
        if (old != by_slot_.end()) forget(old);
        if (!slot) return;
        auto clear = [](void* place, Address target) {
            T*& pointer = *static_cast<T**>(place);
            if (address(pointer) == target) pointer = nullptr;
        };
        by_slot_.emplace(address(&slot), Stored{&slot, address(slot), holder, object, clear});
        by_target_.emplace(address(slot), address(&slot));
    }

    /// Nulls the pointers into memory that is about to be freed, and forgets those within it.
    void release(TinVm* vm, const void* data, std::size_t size) {
        for_each_into(data, size, [&](Entry entry) {
            const Stored& stored = entry->second;
            // While the VM ends, nothing is alive, and a holder may have been freed.
            if (stored.holder == 0 || tin_is_alive(vm, stored.holder)) {
                stored.clear(stored.slot, stored.target);
            }
            forget(entry);
        });
        for_each_within(data, size, [&](Entry entry) { forget(entry); });
    }

    /// The same for an object that the host owns. Another may share its memory, as a member does
    /// with what holds it, and stays as it is.
    void withdraw(TinObject object, const void* data, std::size_t size) {
        for_each_into(data, size, [&](Entry entry) {
            if (entry->second.object != object) return;
            entry->second.clear(entry->second.slot, entry->second.target);
            forget(entry);
        });
        for_each_within(data, size, [&](Entry entry) {
            if (entry->second.holder == object) forget(entry);
        });
    }

private:
    using Address = std::uintptr_t;

    struct Stored {
        void* slot;
        Address target;
        TinObject holder;
        TinObject object;
        void (*clear)(void* slot, Address target);
    };

    using Entry = std::map<Address, Stored>::iterator;

    static Address address(const void* pointer) { return reinterpret_cast<Address>(pointer); }

    /// `visit` may forget the entry that it is given.
    template <class Visit> void for_each_into(const void* data, std::size_t size, Visit visit) {
        auto next = by_target_.lower_bound({address(data), 0});
        while (next != by_target_.end() && next->first < address(data) + size) {
            visit(by_slot_.find((next++)->second));
        }
    }

    template <class Visit> void for_each_within(const void* data, std::size_t size, Visit visit) {
        auto next = by_slot_.lower_bound(address(data));
        while (next != by_slot_.end() && next->first < address(data) + size) visit(next++);
    }

    void forget(Entry entry) {
        by_target_.erase({entry->second.target, entry->first});
        by_slot_.erase(entry);
    }

    std::map<Address, Stored> by_slot_;
    std::set<std::pair<Address, Address>> by_target_;
};

}  // namespace tin::detail

#endif
