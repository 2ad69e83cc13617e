//! The modules that come with a language.

pub fn has(language: crate::languages::Language, module: &str) -> bool {
    language.stack().toolchain().is_standard(module)
}
