/* Prints, exports and imports buffers of `height` rows of `width` elements: on the host (_c_) or on
 * the device (_cuda_), as raw bytes or as .npy files. Each function returns whether it succeeded.
 * If not, it has said why on standard error, and has changed neither buffer nor file. */
#ifndef DIAG_BUFFERS_H
#define DIAG_BUFFERS_H
#include "detail/hide_macros.h"
#ifndef __cplusplus
#error "diaggen/buffers.h needs C++: compile with nvcc, or with -x c++"
#endif
#include <iostream>
#include <limits>
#include <sstream>
#include <stdint.h>

#include "detail/buffer_npy.h"

struct __nv_bfloat16;

namespace diag_buffers {

typedef problem (*copier)(void *target, const void *source, size_t bytes);

struct buffer {
    copier copy; /* null for the host's memory */
    void *data;
    size_t width, height, element_size;
    std::string type; /* numpy's name for it, or empty for raw bytes */

    size_t bytes() const { return width * height * element_size; }

    /* A negative size arrives as a huge one. */
    problem check() const {
        size_t size;
        if (__builtin_mul_overflow(width, height, &size)
            || __builtin_mul_overflow(size, element_size, &size)
            || (size | width | height | element_size) > size_t(PTRDIFF_MAX))
            return "the buffer's size is negative or overflows";
        return size && !data ? "the buffer is a null pointer" : "";
    }
};

/* An array of arrays arrives as a pointer to its first row. */
template <class Data>
using element_of = typename std::remove_cv<typename std::remove_all_extents<Data>::type>::type;

template <class Data>
buffer describe(copier copy, Data *data, size_t width, size_t height, size_t element_size) {
    static_assert(!std::is_pointer<element_of<Data>>::value,
                  "pass a pointer to the elements, not to pointers");
    return {copy,         const_cast<void *>(static_cast<const volatile void *>(data)),
            width,        height,
            element_size, ""};
}

template <class Data> buffer describe_typed(copier copy, Data *data, size_t width, size_t height) {
    buffer typed = describe(copy, data, width, height, sizeof(element_of<Data>));
    typed.type = npy_type<element_of<Data>>();
    return typed;
}

/* Calls `use` with the buffer's content in the host's memory. */
template <class Use> problem on_host(const buffer &source, Use use) {
    problem found = source.check();
    if (!found.empty()) return found;
    if (!source.copy) return use(static_cast<const char *>(source.data));
    const std::unique_ptr<char[]> staged(new (std::nothrow) char[source.bytes()]);
    found = staged ? source.copy(staged.get(), source.data, source.bytes())
                   : "the host has too little memory";
    return found.empty() ? use(staged.get()) : found;
}

inline bool report(const std::string &action, const problem &found) {
    if (!found.empty()) fprintf(stderr, "diaggen: cannot %s: %s\n", action.c_str(), found.c_str());
    return found.empty();
}

inline bool save(const buffer &source, const std::string &name) {
    const std::string header =
        source.type.empty() ? "" : npy_header(source.type, source.width, source.height);
    return report("export to " + name, on_host(source, [&](const char *data) {
                      return replace_file(name, header, data, source.bytes());
                  }));
}

inline problem read_into(const buffer &target, const std::string &name) {
    input_file file;
    problem found = target.check();
    if (found.empty()) found = file.open(name);
    if (found.empty() && !target.type.empty())
        found = read_npy_header(file, target.type, target.width, target.height);
    if (!found.empty()) return found;
    const size_t bytes = target.bytes();
    if (file.bytes_left != bytes)
        return "it holds " + std::to_string(file.bytes_left) + " bytes of data, and the buffer "
               + std::to_string(bytes);
    const std::unique_ptr<char[]> staged(new (std::nothrow) char[bytes]);
    found = staged ? file.read(staged.get(), bytes) : "the host has too little memory";
    if (!found.empty() || !bytes) return found;
    if (target.copy) return target.copy(target.data, staged.get(), bytes);
    memcpy(target.data, staged.get(), bytes);
    return "";
}

template <class Data> bool load(const buffer &target, const std::string &name) {
    static_assert(!std::is_const<Data>::value, "cannot import into a const buffer");
    return report("import " + name, read_into(target, name));
}

template <class Element, class Wanted>
using if_same = typename std::enable_if<std::is_same<Element, Wanted>::value, int>::type;
template <class Element>
using is_narrow_real =
    std::integral_constant<bool, std::is_same<Element, __half>::value
                                     || std::is_same<Element, __nv_bfloat16>::value>;

/* Bytes print as numbers, and 16-bit reals need a conversion that CUDA's own header declares. */
inline int printable(char value) { return value; }
inline int printable(signed char value) { return value; }
inline int printable(unsigned char value) { return value; }
template <class Element, if_same<Element, __half> = 0> float printable(const Element &value) {
    return __half2float(value);
}
template <class Element, if_same<Element, __nv_bfloat16> = 0>
float printable(const Element &value) {
    return __bfloat162float(value);
}
template <class Element, typename std::enable_if<!is_narrow_real<Element>::value, int>::type = 0>
const Element &printable(const Element &value) {
    return value;
}

template <class Data>
bool print(copier copy, Data *data, size_t width, size_t height, std::ostream &stream) {
    const buffer source = describe(copy, data, width, height, sizeof(element_of<Data>));
    return report(
        "print a buffer", on_host(source, [&](const char *content) -> problem {
            const element_of<Data> *element = reinterpret_cast<const element_of<Data> *>(content);
            const int digits = std::numeric_limits<
                typename std::decay<decltype(printable(*element))>::type>::max_digits10;
            for (size_t row = 0; row < height && stream; row++) {
                std::ostringstream line; /* leaves the settings of the caller's stream alone */
                line.precision(digits ? digits : 17);
                for (size_t column = 0; column < width; column++)
                    line << (column ? " " : "") << printable(*element++);
                stream << line.str() << '\n';
            }
            return stream.flush() ? "" : "the stream has failed";
        }));
}

} // namespace diag_buffers

template <class Data>
bool print_c_buffer(Data *data, size_t width, size_t height, std::ostream &stream = std::cout) {
    return diag_buffers::print(nullptr, data, width, height, stream);
}
template <class Data>
bool export_c_buffer(Data *data, size_t width, size_t height, size_t element_size,
                     const std::string &filename) {
    return diag_buffers::save(diag_buffers::describe(nullptr, data, width, height, element_size),
                              filename);
}
template <class Data>
bool diag_export_c_npy(Data *data, size_t width, size_t height, const std::string &filename) {
    return diag_buffers::save(diag_buffers::describe_typed(nullptr, data, width, height), filename);
}
template <class Data>
bool diag_import_c_npy(Data *data, size_t width, size_t height, const std::string &filename) {
    return diag_buffers::load<Data>(diag_buffers::describe_typed(nullptr, data, width, height),
                                    filename);
}

/* A CPU reference can use the forms above on a machine that has no CUDA. */
#if defined(__CUDACC__) || defined(DEVICEEMU) || __has_include(<cuda_runtime.h>)
#include "emu.h"

namespace diag_buffers {

/* cudaMemcpy alone waits neither for a non-blocking stream, nor for the end of an upload. */
inline problem cuda_copy(void *target, const void *source, size_t bytes) {
    cudaError_t status = cudaDeviceSynchronize();
    if (status == cudaSuccess) status = cudaMemcpy(target, source, bytes, cudaMemcpyDefault);
    if (status == cudaSuccess) status = cudaDeviceSynchronize();
    return status == cudaSuccess ? ""
                                 : std::string("CUDA's copy failed: ") + cudaGetErrorString(status);
}

} // namespace diag_buffers

template <class Data>
bool print_cuda_buffer(Data *data, size_t width, size_t height, std::ostream &stream = std::cout) {
    return diag_buffers::print(diag_buffers::cuda_copy, data, width, height, stream);
}
template <class Data>
bool export_cuda_buffer(Data *data, size_t width, size_t height, size_t element_size,
                        const std::string &filename) {
    return diag_buffers::save(
        diag_buffers::describe(diag_buffers::cuda_copy, data, width, height, element_size),
        filename);
}
template <class Data>
bool import_cuda_buffer(Data *data, size_t width, size_t height, size_t element_size,
                        const std::string &filename) {
    return diag_buffers::load<Data>(
        diag_buffers::describe(diag_buffers::cuda_copy, data, width, height, element_size),
        filename);
}
template <class Data>
bool diag_export_cuda_npy(Data *data, size_t width, size_t height, const std::string &filename) {
    return diag_buffers::save(
        diag_buffers::describe_typed(diag_buffers::cuda_copy, data, width, height), filename);
}
template <class Data>
bool diag_import_cuda_npy(Data *data, size_t width, size_t height, const std::string &filename) {
    return diag_buffers::load<Data>(
        diag_buffers::describe_typed(diag_buffers::cuda_copy, data, width, height), filename);
}
#endif

#include "detail/restore_macros.h"
#endif
