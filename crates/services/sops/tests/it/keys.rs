use age::secrecy::ExposeSecret;
use hydrant_diag::ErrorKind;
use hydrant_sops::{Bounds, Keys};
use hydrant_testkit::{search_path, stdout_of, tool, write_files};

use crate::{AgeKey, Sops, decrypt, text_of};

const PLAIN: &str = "password: hunter2\nuser_unencrypted: admin\n";

fn keys_with(variables: &[(&str, &str)]) -> Keys {
    Keys::from_variables(variables.iter().map(|&(name, value)| (name.into(), value.into())))
}

#[test]
fn keys_come_from_where_sops_looks() {
    let Some(sops) = Sops::find() else { return };
    let sealed = sops.encrypt("a.yaml", PLAIN, &format!("age: '{},KEY'", AgeKey::new().recipient));
    let file = format!("# created: today\r\n{}\r\n\r\n{}", AgeKey::new().secret, sops.key.secret);
    write_files(sops.folder.path(), &[(".config/sops/age/keys.txt", &file)]);
    let home = sops.folder.path().to_str().unwrap();
    for (name, value) in [
        ("SOPS_AGE_KEY", file.clone()),
        ("SOPS_AGE_KEY_FILE", format!("{home}/.config/sops/age/keys.txt")),
        ("XDG_CONFIG_HOME", format!("{home}/.config")),
        #[cfg(not(target_os = "macos"))]
        ("HOME", home.to_owned()),
    ] {
        assert_eq!(text_of(decrypt(&keys_with(&[(name, &value)]), "a.yaml", &sealed)), PLAIN);
    }
}

#[test]
fn post_quantum_keys() {
    let Some(mut sops) = Sops::find() else { return };
    let identity = age::pq::Identity::generate();
    let secret = identity.to_string().expose_secret().to_owned();
    sops.key = AgeKey { secret, recipient: identity.to_public().to_string() };
    sops.check("a.yaml", PLAIN, "");
}

#[test]
fn key_groups_need_their_threshold() {
    let Some(sops) = Sops::find() else { return };
    let members = [(); 4].map(|()| AgeKey::new());
    let groups = members.each_ref().map(|key| format!("{{age: [{}]}}", key.recipient)).join(", ");
    let rule = format!("shamir_threshold: 3, key_groups: [{groups}]");
    let keys = |members: &[AgeKey]| {
        Keys::parse(
            String::from_iter(members.iter().map(|key| key.secret.clone() + "\n")).as_bytes(),
        )
        .unwrap()
    };
    for (name, plain) in [("a.yaml", PLAIN), ("a.env", "A=b\n"), ("a.ini", "[a]\nb = c\n")] {
        let sealed = sops.encrypt(name, plain, &rule);
        assert_eq!(text_of(decrypt(&keys(&members[1..]), name, &sealed)), plain);
        let message = text_of(decrypt(&keys(&members[2..]), name, &sealed));
        assert!(message.contains("too few key groups (encrypted for any 3 of"), "{message}");
    }
}

#[test]
fn pgp_goes_to_the_program() {
    let (Some(sops), Some(mut gpg)) = (Sops::find(), tool("gpg")) else { return };
    let home = sops.folder.path().to_str().unwrap();
    gpg.args(["--homedir", home, "--batch", "--passphrase", "", "--status-fd", "1"]);
    let status =
        stdout_of(gpg.args(["--quick-generate-key", "test@example.com", "future-default"]));
    let created = status.lines().find(|line| line.contains("KEY_CREATED")).unwrap();
    let fingerprint = created.split(' ').nth(3).unwrap();
    let sealed = sops.encrypt("a.yaml", PLAIN, &format!("pgp: '{fingerprint}'"));
    let path = search_path().into_string().unwrap();
    let keys =
        sops.key.keys().with_program([("PATH".into(), path), ("GNUPGHOME".into(), home.into())]);

    let opened = decrypt(&keys, "a.yaml", &sealed);
    let altered = text_of(decrypt(&keys, "a.yaml", sealed.replace("admin", "root")));
    let late = Bounds { deadline: Some(std::time::Instant::now()), ..Bounds::default() };
    let late = hydrant_sops::decrypt(&keys, "a.yaml", sealed.as_bytes(), &late);
    stdout_of(tool("gpgconf").unwrap().args(["--homedir", home, "--kill", "gpg-agent"]));

    let opened = opened.unwrap();
    assert_eq!(
        (opened.text.as_slice(), opened.secrets),
        (PLAIN.as_bytes(), vec!["hunter2".into()])
    );
    assert!(altered.contains("the MAC does not match"), "{altered}");
    assert_eq!(late.err().unwrap().kind(), ErrorKind::Limit);
    let without_program = text_of(decrypt(&keys_with(&[("PATH", home)]), "a.yaml", &sealed));
    assert!(without_program.contains("need the sops program"), "{without_program}");
    assert!(without_program.contains(&format!("pgp {fingerprint}")), "{without_program}");
    let as_tenant = text_of(decrypt(&sops.key.keys(), "a.yaml", &sealed));
    assert!(as_tenant.contains("none of the available age keys"), "{as_tenant}");
}

#[test]
fn a_remote_key_is_not_asked_for_offline() {
    let sealed =
        "sops: {kms: [{arn: key}], lastmodified: '2001-12-14T00:00:00Z', mac: 'ENC[AES256_GCM,]'}";
    let offline = Bounds { is_offline: true, ..Bounds::default() };
    let keys = keys_with(&[("PATH", "/nowhere")]);
    let result = hydrant_sops::decrypt(&keys, "a.yaml", sealed.as_bytes(), &offline);
    assert_eq!(result.err().unwrap().kind(), ErrorKind::Offline);
}
