use crate::{Sops, decrypt, text_of};

const YAML: &str = r#"# about the file

# about db
db:
    password: "p@ss: word" # inline
    port: 5432
    ratio: 1.5
    big: 1e21
    whole: 2.0
    on: true
    since: 2001-12-14
    at: 2001-12-14T21:59:43.10-05:00
    nothing:
    empty: ""
    looks: ["yes", "1", "1:30", é😀]
    bytes: !!binary /w==
    # at the end of db
note_unencrypted:
    # stays plain
    list: [1, 0x10, 2.50, false, text, 2001-12-14]
    shown: value # plain inline
# sops:enc
hosts:
    # first
    - a
    # second
    - name: b
      key: |
        line one
        line two
    - []
base: &base {x: 1}
merged:
    <<: *base
---
second: document
# the end
"#;

const DOTENV: &str =
    "# note\nA=1\nB=two\\nlines\n\nC=\"quoted\" # no comment\nD=\nE_unencrypted=a=b\n";

const INI: &str = "top = 1\n; about db\n[db]\n# about user\n# and more\nuser = \"a b\"\n\
    password = `p#ss`\nlong_unencrypted = \"\"\"a\nb\"\"\"\npad_unencrypted = \" x \"\n\
    `a:b` = c ; inline\nempty =\n[none]\n[db]\nagain: 2\n";

const JSON: &str = r#"{"b": "<\u00e9>", "a": [1, 1.5, 1e21, 9007199254740993, true, null, {}, []],
    "when": "2001-12-14", "c_unencrypted": {"d": 1.0, "e": 18446744073709551615}}"#;

#[test]
fn yaml_under_every_rule() {
    let Some(sops) = Sops::find() else { return };
    for rule in [
        "",
        "unencrypted_suffix: word",
        "encrypted_suffix: s",
        "encrypted_regex: '^(password|key)$'",
        "unencrypted_regex: '^(db|name)'",
        "encrypted_comment_regex: 'sops:enc|inline'",
        "unencrypted_comment_regex: 'sops:enc|about db'",
        "mac_only_encrypted: true",
    ] {
        sops.check("secrets.yaml", YAML, rule);
    }
}

#[test]
fn other_formats() {
    let Some(sops) = Sops::find() else { return };
    for rule in ["", "encrypted_regex: '^(a|A|user|data)$', mac_only_encrypted: true"] {
        sops.check("a.json", JSON, rule);
        sops.check("a.env", DOTENV, rule);
        sops.check("a.ini", INI, rule);
        sops.check("a.ini", "[only]\na = 1\n", rule);
        sops.check("tls.key", Vec::from_iter(0..=255), rule);
    }
    sops.check("empty.bin", "", "");
}

#[test]
fn files_as_people_save_them() {
    let Some(sops) = Sops::find() else { return };
    for (name, plain) in [("a.yaml", YAML), ("a.json", JSON), ("a.env", DOTENV), ("a.ini", INI)] {
        let sealed = sops.encrypt(name, plain, "age: KEY");
        let expected = decrypt(&sops.key.keys(), name, &sealed).unwrap().text;
        let windows = format!("\u{FEFF}{}", sealed.trim_end().replace('\n', "\r\n"));
        let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
        for saved in [windows.into_bytes(), utf16] {
            assert_eq!(decrypt(&sops.key.keys(), "renamed.enc", saved).unwrap().text, expected);
        }
    }
}

#[test]
fn an_indented_first_line_in_a_list_stays_readable() {
    let Some(sops) = Sops::find() else { return };
    let plain = "a:\n    - \" b\\nc\"\n";
    let sealed = sops.encrypt("a.yaml", plain, "age: KEY");
    assert_eq!(text_of(decrypt(&sops.key.keys(), "a.yaml", sealed)), plain);
}

#[test]
fn only_encrypted_values_are_secrets() {
    let Some(sops) = Sops::find() else { return };
    let plain = "{a: [hunter2, true], pin: 12345678, b_unencrypted: shown, c: \"user: admin\\n\"}";
    let sealed = sops.encrypt("a.yaml", plain, "age: KEY");
    let secrets = decrypt(&sops.key.keys(), "a.yaml", sealed).unwrap().secrets;
    assert_eq!(secrets, ["hunter2", "1.2345678e+07", "12345678", "admin", "user: admin\n"]);
}
