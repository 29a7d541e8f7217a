//! The real `sops` encrypts, under keys that each test makes, and says what the plain text is.

#![cfg(test)]

mod failures;
mod formats;
mod generated;
mod keys;

use std::fs;
use std::process::Command;

use age::secrecy::ExposeSecret;
use hydrant_diag::Result;
use hydrant_host::Decrypted;
use hydrant_sops::{Bounds, Keys};
use hydrant_testkit::{find_tool, stdout_of, tool};
use tempfile::TempDir;

struct AgeKey {
    secret: String,
    recipient: String,
}

impl AgeKey {
    #[expect(deprecated, reason = "these are the keys that people have")]
    fn new() -> Self {
        let identity = age::x25519::Identity::generate();
        let secret = identity.to_string().expose_secret().to_owned();
        Self { secret, recipient: identity.to_public().to_string() }
    }

    fn keys(&self) -> Keys {
        Keys::parse(self.secret.as_bytes()).unwrap()
    }
}

/// The real program, in a folder of its own.
struct Sops {
    folder: TempDir,
    key: AgeKey,
}

impl Sops {
    fn find() -> Option<Self> {
        find_tool("sops")?;
        Some(Self { folder: tempfile::tempdir().unwrap(), key: AgeKey::new() })
    }

    fn command(&self, verb: &str, name: &str, content: &[u8]) -> Command {
        fs::write(self.folder.path().join(name), content).unwrap();
        let mut command = tool("sops").unwrap();
        command.current_dir(&self.folder).env("SOPS_AGE_KEY", &self.key.secret);
        command.env("GNUPGHOME", self.folder.path()).args([verb, name]);
        command
    }

    /// `rule` is the inside of a creation rule, in which `KEY` stands for this key's recipient.
    fn encrypt(&self, name: &str, plain: impl AsRef<[u8]>, rule: &str) -> String {
        let config = format!("creation_rules: [{{{}}}]", rule.replace("KEY", &self.key.recipient));
        fs::write(self.folder.path().join(".sops.yaml"), config).unwrap();
        stdout_of(&mut self.command("encrypt", name, plain.as_ref()))
    }

    /// Hydrant's plain text is byte for byte that of `sops decrypt`.
    #[track_caller]
    fn check(&self, name: &str, plain: impl AsRef<[u8]>, rule: &str) {
        let sealed = self.encrypt(name, plain, &format!("age: KEY, {rule}"));
        let expected = self.command("decrypt", name, sealed.as_bytes()).output().unwrap();
        assert!(expected.status.success(), "{sealed}{}", String::from_utf8_lossy(&expected.stderr));
        let ours = decrypt(&self.key.keys(), name, &sealed).unwrap().text;
        assert_eq!(
            String::from_utf8_lossy(&ours),
            String::from_utf8_lossy(&expected.stdout),
            "{rule}"
        );
        assert_eq!(ours, expected.stdout);
    }
}

fn decrypt(keys: &Keys, name: &str, sealed: impl AsRef<[u8]>) -> Result<Decrypted> {
    hydrant_sops::decrypt(keys, name, sealed.as_ref(), &Bounds::default())
}

fn text_of(result: Result<Decrypted>) -> String {
    result.map_or_else(|error| error.to_string(), |plain| String::from_utf8(plain.text).unwrap())
}
