/* TRACECORE_SITE_(variable, kind, name, labels) puts a tracepoint in the table of sites, the section
 * tracecore_sites, and declares a pointer to its entry. A Rust site has only a hash of its text there. The
 * preprocessor cannot compute a hash, so a C site has the text itself. The host parses these entries, so their
 * layout must match "Sites" in docs/wire-format.md. */
#ifndef TRACECORE_SITES_H
#define TRACECORE_SITES_H

/* The head of an entry. `mark` is TRACECORE_MARK_, the letters "tC". The name, the labels, any domain and the file
 * follow, each ended by a zero. */
struct tracecore_site_ {
    uint16_t mark;
    uint8_t kind;
    uint8_t has_domain;
    uint32_t line;
};

#define TRACECORE_MARK_ 0x4374
enum { TRACECORE_SPAN_ = 0, TRACECORE_INSTANT_ = 1, TRACECORE_COUNTER_ = 2, TRACECORE_PROBE_ = 6 };

#ifdef __FILE_NAME__
#define TRACECORE_FILE_ __FILE_NAME__
#else
#define TRACECORE_FILE_ __FILE__
#endif

#ifdef TRACECORE_DOMAIN
#define TRACECORE_HAS_DOMAIN_ 1
#define TRACECORE_TEXT_(name, labels) name "\0" labels "\0" TRACECORE_QUOTE_(TRACECORE_DOMAIN) "\0" TRACECORE_FILE_
#else
#define TRACECORE_HAS_DOMAIN_ 0
#define TRACECORE_TEXT_(name, labels) name "\0" labels "\0" TRACECORE_FILE_
#endif

#if defined(TRACECORE_OFF)

#define TRACECORE_SITE_(variable, kind, name, labels) __attribute__((unused)) const tracecore_span variable = NULL

#elif !defined(__cplusplus)

#define TRACECORE_SITE_(variable, kind, name, labels) \
    __attribute__((section("tracecore_sites"), used, aligned(4))) static const struct { \
        struct tracecore_site_ head; \
        char text[sizeof TRACECORE_TEXT_(name, labels)]; \
    } TRACECORE_JOIN_(variable, _entry_) = {{TRACECORE_MARK_, kind, TRACECORE_HAS_DOMAIN_, __LINE__}, \
                                            TRACECORE_TEXT_(name, labels)}; \
    const tracecore_span variable = &TRACECORE_JOIN_(variable, _entry_).head

#else

/* In a C++ inline function or template, GCC refuses or ignores the section attribute of a static. So inline assembly
 * emits the entry. The text is passed to it as 24 constant words, which hold 95 bytes and a final zero. The file's
 * name comes last, so that is what is cut off from a longer text. */
extern "C++" {
template <uint32_t number> struct tracecore_constant_ {
    static const int32_t value = static_cast<int32_t>(number);
};

constexpr uint32_t tracecore_byte_(const char *text, size_t size, size_t place)
{
    return place < size && place < 95 ? static_cast<unsigned char>(text[place]) : 0U;
}

constexpr uint32_t tracecore_word_(const char *text, size_t size, size_t place)
{
    return tracecore_byte_(text, size, place) | tracecore_byte_(text, size, place + 1) << 8 |
           tracecore_byte_(text, size, place + 2) << 16 | tracecore_byte_(text, size, place + 3) << 24;
}
}

#if defined(__riscv)
#define TRACECORE_NUMBER_(operand) "%" #operand
#define TRACECORE_LOAD_ "lla %0, 1b"
#elif defined(__arm__)
#define TRACECORE_NUMBER_(operand) "%c" #operand
#define TRACECORE_LOAD_ "ldr %0, 2f\n b 3f\n .balign 4\n 2: .long 1b\n 3:"
#elif defined(__aarch64__)
#define TRACECORE_NUMBER_(operand) "%c" #operand
#define TRACECORE_LOAD_ "adrp %0, 1b\n add %0, %0, :lo12:1b"
#else
#define TRACECORE_NUMBER_(operand) "%c" #operand
#define TRACECORE_LOAD_ "lea 1b(%%rip), %0"
#endif

#ifdef __arm__
#define TRACECORE_REGISTER_ "=l"
#else
#define TRACECORE_REGISTER_ "=r"
#endif

#define TRACECORE_WORD_(text, word) "n"(+tracecore_constant_<tracecore_word_(text, sizeof text, 4 * word)>::value)
/* Emits one word of the text, unless the text has ended before it. Operand 3 is the text's size, and operands 4 to
 * 27 are its words. */
#define TRACECORE_NEXT_(operand) \
    ".if 4 * (" #operand " - 4) < " TRACECORE_NUMBER_(3) "\n .long " TRACECORE_NUMBER_(operand) "\n .endif\n"

#define TRACECORE_SITE_(variable, kind, name, labels) \
    static_assert(sizeof(TRACECORE_TEXT_(name, labels)) - sizeof TRACECORE_FILE_ < 95, \
                  "tracecore: in C++, a tracepoint's name and values take up to 90 letters"); \
    tracecore_span variable; \
    TRACECORE_ENTRY_(variable, kind, TRACECORE_TEXT_(name, labels))

#define TRACECORE_ENTRY_(variable, kind, text) \
    __asm__(".pushsection tracecore_sites, \"a\"\n .balign 4\n" \
            "1: .long " TRACECORE_NUMBER_(1) ", " TRACECORE_NUMBER_(2) "\n" \
            TRACECORE_NEXT_(4) TRACECORE_NEXT_(5) TRACECORE_NEXT_(6) TRACECORE_NEXT_(7) \
            TRACECORE_NEXT_(8) TRACECORE_NEXT_(9) TRACECORE_NEXT_(10) TRACECORE_NEXT_(11) \
            TRACECORE_NEXT_(12) TRACECORE_NEXT_(13) TRACECORE_NEXT_(14) TRACECORE_NEXT_(15) \
            TRACECORE_NEXT_(16) TRACECORE_NEXT_(17) TRACECORE_NEXT_(18) TRACECORE_NEXT_(19) \
            TRACECORE_NEXT_(20) TRACECORE_NEXT_(21) TRACECORE_NEXT_(22) TRACECORE_NEXT_(23) \
            TRACECORE_NEXT_(24) TRACECORE_NEXT_(25) TRACECORE_NEXT_(26) TRACECORE_NEXT_(27) \
            ".popsection\n" TRACECORE_LOAD_ \
            : TRACECORE_REGISTER_(variable) \
            : "n"(TRACECORE_MARK_ | kind << 16 | TRACECORE_HAS_DOMAIN_ << 24), "n"(__LINE__), "n"(sizeof text), \
              TRACECORE_WORD_(text, 0), TRACECORE_WORD_(text, 1), TRACECORE_WORD_(text, 2), TRACECORE_WORD_(text, 3), \
              TRACECORE_WORD_(text, 4), TRACECORE_WORD_(text, 5), TRACECORE_WORD_(text, 6), TRACECORE_WORD_(text, 7), \
              TRACECORE_WORD_(text, 8), TRACECORE_WORD_(text, 9), TRACECORE_WORD_(text, 10), TRACECORE_WORD_(text, 11), \
              TRACECORE_WORD_(text, 12), TRACECORE_WORD_(text, 13), TRACECORE_WORD_(text, 14), TRACECORE_WORD_(text, 15), \
              TRACECORE_WORD_(text, 16), TRACECORE_WORD_(text, 17), TRACECORE_WORD_(text, 18), TRACECORE_WORD_(text, 19), \
              TRACECORE_WORD_(text, 20), TRACECORE_WORD_(text, 21), TRACECORE_WORD_(text, 22), TRACECORE_WORD_(text, 23))

#endif
#endif
