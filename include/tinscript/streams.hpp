// The host's end of a VM's input and output: sinks, the loader and pictures.

#ifndef TINSCRIPT_STREAMS_HPP
#define TINSCRIPT_STREAMS_HPP

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "context.hpp"

namespace tin {

/// Takes one printed line, without its newline. It may not use the VM.
using PrintSink = std::function<void(std::string_view line)>;
/// Takes a warning, or an error that no call returns. It may not use the VM.
using ErrorSink = std::function<void(const Error& error)>;
/// Gives a file's bytes, or nothing if there is no such file. It may not use the VM.
using FileReader = std::function<std::optional<std::string>(const std::string& path)>;
/// Replaces a file, and says whether it did. It may not use the VM.
using FileWriter = std::function<bool(const std::string& path, std::string_view bytes)>;

using DrawCommand = TinDrawCommand;
using WallVertex = TinWallVertex;

/// A flat buffer that belongs to the VM.
template <class T> class Span {
public:
    Span(const T* data, std::size_t size) : data_(data), size_(size) {}

    const T* data() const { return data_; }
    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    const T* begin() const { return data_; }
    const T* end() const { return data_ + size_; }
    const T& operator[](std::size_t index) const { return data_[index]; }

private:
    const T* data_;
    std::size_t size_;
};

/// The background, then the walls, then the commands in order. It lasts until the next `draw`.
struct Picture {
    explicit Picture(const TinPicture& picture)
        : background(picture.background),
          wall_scale(picture.wall_scale),
          wall_rotation(picture.wall_rotation),
          wall_vertices(picture.wall_vertices, picture.wall_vertex_count),
          commands(picture.commands, picture.command_count) {}

    std::uint32_t background;
    /// Walls are turned by `wall_rotation` radians, scaled, and drawn about the canvas's centre.
    float wall_scale, wall_rotation;
    /// Four for each wall.
    Span<WallVertex> wall_vertices;
    Span<DrawCommand> commands;
};

/// The code of the key that scripts call `KeyCode_name`, or 0 if there is none.
inline std::int32_t key_code(CString name) { return tin_key_code(name); }

namespace detail {

inline void print_line(void* user, const char* line, std::size_t size) noexcept {
    contain("the print sink", [&] { (*static_cast<PrintSink*>(user))({line, size}); });
}

inline void report_error(void* user, const TinError* error) noexcept {
    contain("the error sink", [&] { (*static_cast<ErrorSink*>(user))(Error(*error)); });
}

struct Loader {
    static bool read(void* user, const char* path, const char** bytes, std::size_t* size) noexcept {
        auto& self = *static_cast<Loader*>(user);
        self.last_file.reset();
        contain("the loader", [&] { self.last_file = self.reader(path); });
        if (!self.last_file) return false;
        *bytes = self.last_file->data();
        *size = self.last_file->size();
        return true;
    }

    static bool write(void* user, const char* path, const char* bytes, std::size_t size) noexcept {
        auto& self = *static_cast<Loader*>(user);
        bool is_written = false;
        contain("the loader", [&] { is_written = self.writer(path, {bytes, size}); });
        return is_written;
    }

    FileReader reader;
    FileWriter writer;
    std::optional<std::string> last_file;
};

}  // namespace detail
}  // namespace tin

#endif
