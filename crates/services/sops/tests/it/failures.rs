use hydrant_sops::Keys;

use crate::{AgeKey, Sops, decrypt, text_of};

const PLAIN: &str = "first: hunter2\nsecond: swordfish\nport_unencrypted: 80\n";

#[test]
fn an_altered_file_is_refused() {
    let Some(sops) = Sops::find() else { return };
    let sealed = sops.encrypt("a.yaml", PLAIN, "age: KEY");
    let check = |altered: String, cause: &str| {
        let expected = format!(
            "a.yaml: SOPS cannot decrypt it: {cause} (encrypted for {})",
            sops.key.recipient
        );
        assert_eq!(text_of(decrypt(&sops.key.keys(), "a.yaml", altered)), expected);
    };
    let mismatch = "the MAC does not match, so the file was altered without sops";
    let altered = |key| format!("the value of \"{key}\" was added, moved or altered without sops");
    check(sealed.replace(": 80\n", ": 81\n"), mismatch);
    check(sealed.split_once('\n').unwrap().1.to_owned(), mismatch);
    check(sealed.replace("lastmodified: \"2", "lastmodified: \"1"), mismatch);
    check(sealed.replace("    version:", "    mac_only_encrypted: true\n    version:"), mismatch);
    check(sealed.replace("first:", "third:"), &altered("third"));
    check(sealed.replacen("data:", "data:AAAA", 1), &altered("first"));
    check(sealed.replacen("type:str", "type:comment", 1), &altered("first"));
    check(format!("added: plain\n{sealed}"), &altered("added"));
    check(sealed.replace("YWdl", "AAAA"), "its encrypted data key is damaged");
}

#[test]
fn a_missing_key_names_the_recipients() {
    let Some(sops) = Sops::find() else { return };
    let sealed = sops.encrypt("a.yaml", PLAIN, "age: KEY");
    let check = |keys: Keys, cause: &str| {
        let message = text_of(decrypt(&keys, "a.yaml", &sealed));
        assert!(message.contains(cause) && message.contains(&sops.key.recipient), "{message}");
        assert!(!message.contains('\n') && !message.contains("AGE-SECRET"), "{message}");
    };
    let with = |name: &str, value: &str| Keys::from_variables([(name.into(), value.into())]);
    check(AgeKey::new().keys(), "none of the available age keys is a recipient");
    check(Keys::from_variables([]), "set SOPS_AGE_KEY_FILE or SOPS_AGE_KEY");
    check(with("SOPS_AGE_KEY_FILE", "/no/such/file"), "/no/such/file cannot be read");
    check(with("SOPS_AGE_KEY_FILE", &sops.key.secret), "belongs in SOPS_AGE_KEY");
    check(with("SOPS_AGE_KEY", &sops.key.secret[..70]), "line 1 of SOPS_AGE_KEY is not an age key");
}

#[test]
fn a_cut_file_is_an_error_or_whole() {
    let Some(sops) = Sops::find() else { return };
    let keys = sops.key.keys();
    for (name, plain) in [("a.yaml", PLAIN), ("a.env", "A=é\n"), ("a.ini", "[é]\na = b\n")] {
        let sealed = sops.encrypt(name, plain, "age: KEY");
        for length in (0..sealed.len()).step_by(7) {
            let text = text_of(decrypt(&keys, name, &sealed.as_bytes()[..length]));
            assert!(text == plain || text.starts_with(name), "{text}");
        }
    }
}

#[test]
fn a_plain_file_is_not_passed_through() {
    let message = text_of(decrypt(&Keys::default(), "a.yaml", PLAIN));
    assert_eq!(message, "a.yaml: this is not a SOPS file, or its `sops` section is damaged");
}
