//! The health check that `bootstrap` prints, in a real Lua 5.1.

use hydrant_testkit::{stdout_of, tool};

use super::bootstrap::bootstrap;
use super::fleet;

/// Argo CD leaves out Lua's libraries, so the check gets only what it needs of the base one.
const RUNNER: &str = "setfenv(check, {obj = obj, ipairs = ipairs})
local health = check()
io.write(health.status, ': ', health.message)";

/// `Ready=True@2` is a condition that was observed at generation 2.
fn status_of(conditions: &str) -> String {
    let table = |condition: &str| {
        let (condition, generation) = condition.split_once('@').unwrap_or((condition, "nil"));
        let (name, status) = condition.split_once('=').unwrap();
        format!(
            "{{type = '{name}', status = '{status}', message = 'of {name}', observedGeneration = {generation}}},"
        )
    };
    format!("{{conditions = {{{}}}}}", conditions.split_whitespace().map(table).collect::<String>())
}

#[test]
fn an_object_is_healthy_only_at_its_current_generation() {
    let Some(_) = tool("lua5.1") else { return };
    let checks = &bootstrap(&fleet(&[]), &["--part", "health"])[0]["data"];
    let check =
        checks["resource.customizations.health.helm.m.crossplane.io_Release"].as_str().unwrap();
    let health = |kind: &str, status: &str| {
        let object =
            format!("{{kind = '{kind}', metadata = {{generation = 2}}, status = {status}}}");
        let program =
            format!("local obj = {object}\nlocal function check()\n{check}\nend\n{RUNNER}");
        stdout_of(tool("lua5.1").unwrap().args(["-e", &program]))
    };
    for (conditions, expected) in [
        ("", "Progressing"),
        ("Synced=True@2", "Progressing"),
        ("Ready=True@2", "Progressing"),
        ("Ready=False@2 Synced=True@2", "Progressing: of Ready"),
        ("Ready=Unknown@2 Synced=True@2", "Progressing"),
        ("Ready=True@1 Synced=True@1", "Progressing"),
        ("Ready=True@1 Synced=True@2", "Progressing"),
        ("Ready=True Synced=True@1", "Progressing"),
        ("Ready=True@1 Synced=False@1", "Progressing"),
        ("Ready=True Synced=True@1 LastAsyncOperation=False", "Progressing"),
        ("Ready=True@2 Synced=True@2", "Healthy"),
        ("Ready=True Synced=True@2", "Healthy"),
        ("Ready=True Synced=True", "Healthy"),
        ("Ready=True@2 Synced=True@2 LastAsyncOperation=False@1", "Healthy"),
        ("Ready=True@2 Synced=False@2", "Degraded: of Synced"),
        ("Ready=True Synced=True@2 LastAsyncOperation=False", "Degraded: of LastAsyncOperation"),
        ("LastAsyncOperation=False@2", "Degraded"),
    ] {
        let found = health("Release", &status_of(conditions));
        assert!(found.starts_with(expected), "{conditions}: {found}");
    }
    assert!(health("Release", "nil").starts_with("Progressing"));
    let stale = status_of("Ready=True Synced=True").replacen('{', "{observedGeneration = 1, ", 1);
    assert!(health("Release", &stale).starts_with("Progressing"));
    assert!(health("ProviderConfig", "nil").starts_with("Healthy"));
}
