//! Any text as a policy or lock file: it is read or refused, and a stamped policy is valid and final.
#![no_main]

use tool_core::PolicyFile;
use tool_core::lock::Lock;
use tool_core_tests::desk::TOOLS;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(lock) = text.parse::<Lock>() {
        Lock::of(&TOOLS).differences_from(&lock);
    }
    let Ok(file) = PolicyFile::parse(text) else { return };
    if file.policy(&TOOLS).is_ok() {
        let stamp = file.stamp(&TOOLS).unwrap();
        assert_eq!(stamp.file().stamp(&TOOLS).unwrap().file().text(), stamp.file().text());
    }
});
