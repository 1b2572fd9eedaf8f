/* Part of diaggen/buffers.h: the header of a .npy file, which is a Python dict after a short
 * prefix. */
#ifndef DIAG_BUFFER_NPY_H
#define DIAG_BUFFER_NPY_H
#include <type_traits>

#include "buffer_file.h"

struct __half;

namespace diag_buffers {

const char npy_magic[] = "\x93NUMPY";

/* numpy's name for a type, such as <f4. */
template <class Element> std::string npy_type() {
    const bool is_half = std::is_same<Element, __half>::value;
    static_assert(std::is_arithmetic<Element>::value || is_half,
                  "a .npy file holds numbers: use the raw forms for this type");
    const char order = sizeof(Element) == 1                     ? '|'
                       : __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>'
                                                                : '<';
    const char kind = std::is_same<Element, bool>::value  ? 'b'
                      : !std::is_integral<Element>::value ? 'f'
                      : std::is_signed<Element>::value    ? 'i'
                                                          : 'u';
    return std::string{order, kind} + std::to_string(sizeof(Element));
}

inline std::string npy_shape(size_t width, size_t height) {
    return "(" + std::to_string(height) + ", " + std::to_string(width) + ")";
}

inline std::string npy_header(const std::string &type, size_t width, size_t height) {
    std::string dict = "{'descr': '" + type
                       + "', 'fortran_order': False, 'shape': " + npy_shape(width, height) + ", }";
    dict.append(63 - (10 + dict.size()) % 64, ' ') +=
        '\n'; /* the data starts at a multiple of 64 */
    return npy_magic + std::string{1, 0, char(dict.size()), 0} + dict;
}

/* A value of the dict as it is spelt, with its quotes or brackets; or nothing. */
inline std::string npy_field(const std::string &dict, const std::string &key) {
    const size_t at = dict.find("'" + key + "':");
    const size_t start = at == dict.npos ? at : dict.find_first_not_of(' ', at + key.size() + 3);
    if (start == dict.npos) return "";
    const size_t end =
        dict[start] == '(' ? dict.find(')', start) + 1 : dict.find_first_of(",} ", start);
    return end && end != dict.npos ? dict.substr(start, end - start) : "";
}

/* The last axis is the width, and those before it multiply to the height. */
inline bool npy_shape_fits(const std::string &shape, size_t width, size_t height) {
    if (shape[0] != '(' || shape.find_first_not_of("(), 0123456789") != shape.npos) return false;
    size_t rows = 1, columns = 1;
    for (const char *text = shape.c_str(); *(text += strspn(text, "(), "));) {
        char *end;
        if (__builtin_mul_overflow(rows, columns, &rows)) return false;
        columns = strtoull(text, &end, 10);
        text = end;
    }
    return rows == height && columns == width;
}

/* Reads up to the data, and checks that it is what the buffer holds. */
inline problem read_npy_header(input_file &file, const std::string &type, size_t width,
                               size_t height) {
    unsigned char start[8], size[4] = {};
    if (!file.read(start, sizeof start).empty() || memcmp(start, npy_magic, 6))
        return "it is not a .npy file";
    if (start[6] < 1 || start[6] > 3)
        return "it is in .npy version " + std::to_string(start[6]) + ", and only 1 to 3 are known";
    if (!file.read(size, start[6] == 1 ? 2 : 4).empty()) return "it is cut short";
    if (size[2] || size[3]) return "its header is damaged";
    std::string dict(size_t(size[0] | size[1] << 8), ' ');
    if (!file.read(&dict[0], dict.size()).empty()) return "it is cut short";
    for (char &letter : dict)
        letter = letter == '"' ? '\'' : letter < ' ' || letter > '~' ? ' ' : letter;

    std::string found = npy_field(dict, "descr");
    const std::string order = npy_field(dict, "fortran_order"), shape = npy_field(dict, "shape");
    if (found.size() < 3 || shape.empty() || (order != "True" && order != "False"))
        return "its header is damaged";
    if (type[0] == '|' && strchr("<>", found[1])) found[1] = '|';
    if (found != "'" + type + "'")
        return "its type is " + (found[0] == '[' ? "a record" : found) + ", and the buffer's is '"
               + type + "'";
    if (!npy_shape_fits(shape, width, height))
        return "its shape is " + shape + ", and the buffer's is " + npy_shape(width, height);
    return order == "True" ? "it is in Fortran order: save it through numpy.ascontiguousarray" : "";
}

} // namespace diag_buffers
#endif
