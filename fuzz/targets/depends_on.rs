#![no_main]
libfuzzer_sys::fuzz_target!(|input: &[u8]| hydrant_fuzzing::depends_on(input));
