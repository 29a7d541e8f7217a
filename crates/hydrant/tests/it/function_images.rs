use hydrant_testkit::remotes::{Registry, build_function};

use crate::support::{Repo, config_map, failure_of, objects_of};

fn package_calling(function: &str) -> Repo {
    let kptfile = format!(
        "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: app\npipeline:\n  mutators:\n  - {function}\n"
    );
    Repo::with(&[
        ("app/Kptfile", &kptfile),
        ("app/map.yaml", &(config_map("map") + "data:\n  greeting: hello\n")),
    ])
}

#[test]
fn an_image_runs_when_allowed_and_is_stopped_at_its_limits() {
    let (layer, Some(registry)) = (tempfile::tempdir().unwrap(), Registry::open()) else { return };
    let layer = layer.path().join("files");
    let Some(()) = build_function(&layer, &["-static"]) else { return };
    let package = |mode: &str| {
        let image =
            registry.push_image(&format!("{mode}:v1.0.0"), &[&layer], &["function", mode]).unwrap();
        (package_calling(&format!("image: {image}")), image)
    };
    let render = ["render", "app", "--allow-exec"];

    let (repo, image) = package("shout");
    let refusal = repo.refusal(&["app"]);
    assert!(refusal.contains(&image) && refusal.contains("--allow-exec"), "{refusal}");
    assert!(repo.refusal(&render[1..]).contains("offline"));
    let objects = objects_of(&mut repo.online(&render));
    assert_eq!(objects[0]["data"]["greeting"], "HELLO");
    assert_eq!(repo.render(&render[1..]), objects);

    for (mode, limit, value) in
        [("hang", "HYDRANT_MAX_SECONDS", "2"), ("flood", "HYDRANT_MAX_OUTPUT_BYTES", "100000")]
    {
        let (repo, image) = package(mode);
        let message = failure_of(repo.online(&render).env(limit, value), 1);
        assert!(message.contains(&image) && message.contains(limit), "{message}");
    }
}

#[test]
fn a_program_runs_when_allowed() {
    let repo = package_calling("exec: sed s/hello/goodbye/");
    let refusal = repo.refusal(&["app"]);
    assert!(refusal.contains("sed") && refusal.contains("--allow-exec"), "{refusal}");
    assert_eq!(repo.render(&["app", "--allow-exec"])[0]["data"]["greeting"], "goodbye");
}
