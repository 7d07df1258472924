/* Writes a function's result as worker/codec.py would, while the meter is stopped.
 *
 * So it must run none of the solution's code. It reads only what built-in objects store, and calls no method, hook
 * or finaliser. Anything else is not plain data, and is left to the codec, under the meter.
 * Sets come unsorted, and integers beyond 64 bits in hexadecimal: the host puts those right.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/types.h>
#include <unistd.h>

/* The interpreter has these, whatever its version. Declaring them spares the need for its headers. */
typedef struct Object Object;
extern Object _Py_NoneStruct, _Py_TrueStruct, _Py_FalseStruct, PyLong_Type, PyFloat_Type, PyComplex_Type,
    PyUnicode_Type, PyBytes_Type, PyByteArray_Type, PyList_Type, PyTuple_Type, PyDict_Type, PySet_Type, PyFrozenSet_Type;
Object *PyObject_Type(Object *), *PyList_GetItem(Object *, ssize_t), *PyTuple_GetItem(Object *, ssize_t),
    *PyNumber_ToBase(Object *, int), *PyObject_GenericGetDict(Object *, void *);
ssize_t PyList_Size(Object *), PyTuple_Size(Object *), PyUnicode_GetLength(Object *), PyBytes_Size(Object *),
    PyByteArray_Size(Object *);
int PyType_IsSubtype(Object *, Object *), PyUnicode_CompareWithASCIIString(Object *, const char *),
    PyDict_Next(Object *, ssize_t *, Object **, Object **);
double PyFloat_AsDouble(Object *), PyComplex_RealAsDouble(Object *), PyComplex_ImagAsDouble(Object *);
char *PyOS_double_to_string(double, char, int, int, int *), *PyBytes_AsString(Object *), *PyByteArray_AsString(Object *);
long long PyLong_AsLongLongAndOverflow(Object *, int *);
unsigned PyUnicode_ReadChar(Object *, ssize_t);
void PyMem_Free(void *), PyErr_Clear(void);
__attribute__((weak)) int _PySet_NextEntry(Object *, ssize_t *, Object **, ssize_t *), PyGC_Disable(void);

#define NONE (&_Py_NoneStruct)
enum { PLAIN, NODE, LINKED_LIST, TREE, LINKED_LISTS, TREES };
enum { MAX_NESTING = 200, MOST_NODES = 2000000, WITH_A_POINT = 2 };

static char buffer[1 << 16];
static size_t buffered;
static int descriptor, nodes_left;

static void flush(void) {
    for (size_t done = 0; done < buffered;) {
        ssize_t written = write(descriptor, buffer + done, buffered - done);
        if (written <= 0) _exit(1);
        done += written;
    }
    buffered = 0;
}

static inline void put(char character) {
    if (buffered == sizeof buffer) flush();
    buffer[buffered++] = character;
}

/* Like all that write here, it returns whether the value was plain. */
static int text(const char *characters) {
    while (*characters) put(*characters++);
    return 1;
}

static void hexadecimal(unsigned number, int digits) {
    while (digits--) put("0123456789abcdef"[(number >> 4 * digits) & 15]);
}

static void escaped(unsigned code) {
    const char *plain = "\"\\\b\f\n\r\t", *letters = "\"\\bfnrt";
    while (*plain && (unsigned)*plain != code) plain++, letters++;
    put('\\');
    put(*plain ? *letters : 'u');
    if (!*plain) hexadecimal(code, 4);
}

static int string(Object *value) {
    put('"');
    for (ssize_t at = 0, length = PyUnicode_GetLength(value); at < length; at++) {
        unsigned code = PyUnicode_ReadChar(value, at);
        if (code > 0xFFFF) {
            escaped(0xD800 + ((code - 0x10000) >> 10));
            escaped(0xDC00 + (code & 0x3FF));
        } else if (code < ' ' || code > '~' || code == '"' || code == '\\') {
            escaped(code);
        } else {
            put(code);
        }
    }
    return text("\"");
}

static int integer(Object *value) {
    int overflows;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflows);
    if (overflows) {
        Object *digits = PyNumber_ToBase(value, 16);
        return digits && text("{\"int\":") && string(digits) && text("}");
    }
    char digits[24], *first = digits + sizeof digits;
    unsigned long long rest = number < 0 ? -(unsigned long long)number : number;
    *--first = 0;
    do *--first = '0' + rest % 10;
    while (rest /= 10);
    if (number < 0) *--first = '-';
    return text(first);
}

static int real(double number) {
    char *digits = PyOS_double_to_string(number, 'r', 0, WITH_A_POINT, NULL);
    if (!digits) return 0;
    if (!isfinite(number)) text("{\"float\":\"");
    text(digits);
    PyMem_Free(digits);
    return isfinite(number) || text("\"}");
}

static int bytes(const char *opening, const char *content, ssize_t length) {
    text(opening);
    for (ssize_t at = 0; at < length; at++) hexadecimal((unsigned char)content[at], 2);
    return text("\"}");
}

static int plain(Object *value, int room);
static int shaped(Object *value, int shape);

static int items(Object *value, int is_list, int room, int shape) {
    put('[');
    for (ssize_t at = 0, length = is_list ? PyList_Size(value) : PyTuple_Size(value); at < length; at++) {
        Object *item = is_list ? PyList_GetItem(value, at) : PyTuple_GetItem(value, at);
        if (at) put(',');
        if (!(shape == PLAIN ? plain(item, room - 1) : shaped(item, shape))) return 0;
    }
    return text("]");
}

static int pairs(Object *value, int room) {
    Object *key, *item;
    text("{\"dict\":[");
    for (ssize_t position = 0, done = 0; PyDict_Next(value, &position, &key, &item); done++)
        if (!(text(done ? ",[" : "[") && plain(key, room - 1) && text(",") && plain(item, room - 1) && text("]")))
            return 0;
    return text("]}");
}

static int members(const char *opening, Object *value, int room) {
    Object *member;
    if (!_PySet_NextEntry) return 0;
    text(opening);
    for (ssize_t position = 0, done = 0, hash; _PySet_NextEntry(value, &position, &member, &hash); done++)
        if (!(text(done ? "," : "") && plain(member, room - 1))) return 0;
    return text("]}");
}

static int plain(Object *value, int room) {
    Object *type = PyObject_Type(value);
    if (type == &PyLong_Type) return integer(value);
    if (type == &PyUnicode_Type) return string(value);
    if (type == &PyFloat_Type) return real(PyFloat_AsDouble(value));
    if (value == NONE) return text("null");
    if (value == &_Py_TrueStruct) return text("true");
    if (value == &_Py_FalseStruct) return text("false");
    if (room == 0) return 0;
    if (PyType_IsSubtype(type, &PyList_Type)) return items(value, 1, room, PLAIN);
    if (PyType_IsSubtype(type, &PyTuple_Type)) return text("{\"tuple\":") && items(value, 0, room, PLAIN) && text("}");
    if (PyType_IsSubtype(type, &PyDict_Type)) return pairs(value, room);
    if (PyType_IsSubtype(type, &PySet_Type)) return members("{\"set\":[", value, room);
    if (PyType_IsSubtype(type, &PyFrozenSet_Type)) return members("{\"frozenset\":[", value, room);
    if (type == &PyBytes_Type) return bytes("{\"bytes\":\"", PyBytes_AsString(value), PyBytes_Size(value));
    if (type == &PyByteArray_Type)
        return bytes("{\"bytearray\":\"", PyByteArray_AsString(value), PyByteArray_Size(value));
    if (type != &PyComplex_Type) return 0;
    return text("{\"complex\":[") && real(PyComplex_RealAsDouble(value)) && text(",") &&
           real(PyComplex_ImagAsDouble(value)) && text("]}");
}

/* What a node has stored under this name, or NULL. Looking the key up could call another key's __eq__. */
static Object *field(Object *node, const char *name) {
    Object *fields = PyObject_GenericGetDict(node, NULL), *key, *value;
    for (ssize_t position = 0; fields && PyDict_Next(fields, &position, &key, &value);)
        if (PyObject_Type(key) == &PyUnicode_Type && !PyUnicode_CompareWithASCIIString(key, name)) return value;
    return NULL;
}

static int node_value(Object *node) {
    Object *value = field(node, "val");
    return value && nodes_left-- > 0 && plain(value, MAX_NESTING - 2);
}

static int linked_list(Object *node) {
    put('[');
    for (int done = 0; node != NONE; node = field(node, "next"), done++)
        if (!(node && text(done ? "," : "") && node_value(node))) return 0;
    return text("]");
}

/* Level by level, without the missing children at the end. */
static int tree(Object *root) {
    size_t length = 1, missing = 0, is_plain = 1;
    Object **places = malloc((2 * MOST_NODES + 1) * sizeof *places);
    if (!places) return 0;
    places[0] = root;
    put('[');
    for (size_t at = 0; at < length && is_plain; at++) {
        if (places[at] == NONE) {
            missing++;
            continue;
        }
        for (; missing; missing--) text(",null");
        is_plain = places[at] && text(at ? "," : "") && node_value(places[at]);
        if (is_plain) places[length++] = field(places[at], "left"), places[length++] = field(places[at], "right");
    }
    free(places);
    return is_plain && text("]");
}

static int shaped(Object *value, int shape) {
    Object *type = PyObject_Type(value);
    if (shape == PLAIN) return plain(value, MAX_NESTING);
    if (shape == NODE) return value == NONE ? text("null") : node_value(value);
    if (shape == LINKED_LIST) return linked_list(value);
    if (shape == TREE) return tree(value);
    if (type != &PyList_Type && type != &PyTuple_Type) return 0;
    return items(value, type == &PyList_Type, MAX_NESTING, shape == TREES ? TREE : LINKED_LIST);
}

/* Writes the report's line and returns 1, or leaves the report empty and returns 0. */
__attribute__((visibility("hidden"))) int write_answer(int report, Object *value, int shape) {
    if (PyGC_Disable) PyGC_Disable(); /* Making a node's dictionary could start a collection, and so a finaliser. */
    descriptor = report, buffered = 0, nodes_left = MOST_NODES;
    if (text("value 0 ") && shaped(value, shape) && text("\n")) {
        flush();
        return 1;
    }
    PyErr_Clear();
    if (ftruncate(report, 0) || lseek(report, 0, SEEK_SET)) _exit(1);
    return 0;
}
