use std::process::Command;

use hydrant_sidecar_kit::{Sidecar, app, pack};

use super::{fleet, on, render};
use crate::support::config_map;

#[test]
fn a_fleet_is_served_and_cached_until_a_file_that_it_read_changes() {
    let sidecar = Sidecar::start(Command::new(env!("CARGO_BIN_EXE_hydrant")), &[], &[]);
    let text = fleet(&["name: a, HELM", "name: b, path: b, clusters: env=dev"])
        .replace("{name: f}", "{name: f, namespace: fleet}");
    let only_prod = r#"[{"name": "fleet-clusters", "string": "name=prod"}]"#;
    let commits = [
        ("one", "", "miss"),
        ("one", "", "hit"),
        ("two", "", "miss"),
        ("two", only_prod, "miss"),
        // That folder is on another Application's cluster.
        ("three", only_prod, "hit"),
    ];
    for (at, (map, parameters, outcome)) in commits.into_iter().enumerate() {
        let (map, revision) = (config_map(map), at.to_string());
        let repository =
            pack(&[("app/fleet.yaml", &text), ("app/b/a.yaml", &map), ("notes", &revision)]);
        let variables = [("ARGOCD_APP_PARAMETERS", parameters), ("ARGOCD_APP_REVISION", &revision)];
        let served = sidecar.generate(&app(&repository, "app", &variables)).unwrap();
        let all = render(&text, &[("b/a.yaml", &map)]);
        let expected = if parameters.is_empty() { all.iter().collect() } else { on(&all, "prod") };
        assert_eq!(served.iter().collect::<Vec<_>>(), expected);
        assert_eq!(sidecar.outcomes(at + 1)[at], outcome, "commit {at}");
    }
    let broken = pack(&[("app/fleet.yaml", &text.replace("path:", "paht:"))]);
    let message = sidecar.generate(&app(&broken, "app", &[])).unwrap_err().message;
    assert!(message.contains("app/fleet.yaml:11: add-on b: unknown field \"paht\""), "{message}");
}
