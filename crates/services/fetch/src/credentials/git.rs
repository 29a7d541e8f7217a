//! The environment that git runs in, which is how it gets credentials.

use std::path::Path;

use url::Url;

use super::Credentials;
use crate::git::Address;
use crate::http::shares_credentials;

/// What Argo CD sends a plugin for the source repository, when `provideGitCreds` is set.
const ARGOCD_VARIABLES: &[&str] = &[
    "ARGOCD_ASK_PASS_SOCK",
    "ARGOCD_BINARY_NAME",
    "ARGOCD_GIT_ASKPASS_NONCE",
    "GIT_ASKPASS",
    "GIT_SSH_COMMAND",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CERT",
    "GIT_SSL_KEY",
    "GIT_SSL_NO_VERIFY",
    "SOCKS5_PASSWD",
    "SOCKS5_USER",
];
const ARGOCD_HEADERS: &[&str] = &["ARGOCD_GIT_AUTH_HEADER", "ARGOCD_GIT_BEARER_AUTH_HEADER"];

/// The repo-server's init container copies the `argocd` program here for sidecars.
const ARGOCD_PROGRAM: &str = "/var/run/argocd/argocd-cmp-server";

/// No file of the machine's own lends a tenant its identity.
const ISOLATION: &[(&str, &str)] = &[
    ("HOME", "/nonexistent"),
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_SSH_COMMAND", "ssh -F /dev/null -o BatchMode=yes -o IdentityFile=/dev/null"),
];

/// Set inside a git hook, where they would point git at the user's own repository.
const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

#[derive(Clone, Default)]
pub enum GitCredentials {
    /// git sees no configuration, helper, key or agent.
    #[default]
    None,
    /// git runs as it would for the user.
    User,
    /// As `None`, and git gets `variables` for the host of `url` alone.
    Repository { url: String, variables: Vec<(String, String)> },
}

impl GitCredentials {
    /// The source repository's credentials, from the variables of Argo CD's request.
    pub fn from_argocd(variable: impl Fn(&str) -> Option<String>) -> Self {
        let pair = |name: &str, value| (name.to_owned(), value);
        let mut variables: Vec<_> =
            ARGOCD_VARIABLES.iter().filter_map(|name| Some(pair(name, variable(name)?))).collect();
        if variable("GIT_ASKPASS").as_deref() == Some("argocd")
            && Path::new(ARGOCD_PROGRAM).exists()
        {
            variables.push(pair("GIT_ASKPASS", ARGOCD_PROGRAM.to_owned()));
        }
        if let Some(header) = ARGOCD_HEADERS.iter().find_map(|name| variable(name)) {
            variables.push(pair("GIT_CONFIG_COUNT", "1".to_owned()));
            variables.push(pair("GIT_CONFIG_KEY_0", "http.extraHeader".to_owned()));
            variables.push(pair("GIT_CONFIG_VALUE_0", header));
        }
        match variable("ARGOCD_APP_SOURCE_REPO_URL") {
            Some(url) if !variables.is_empty() => Self::Repository { url, variables },
            _ => Self::None,
        }
    }

    /// Whose credentials a checkout or its submodules may be fetched with. Argo CD's variables
    /// change with each request, so they are known by their repository.
    pub(crate) fn identity(&self) -> &str {
        match self {
            Self::None => "",
            Self::User => "user",
            Self::Repository { url, .. } => url,
        }
    }
}

impl Credentials {
    /// Of two variables with one name, the later counts.
    pub(crate) fn git_variables(&self, target: &Url) -> Vec<(String, String)> {
        if matches!(self.git, GitCredentials::User) {
            let mut variables = self.variables.clone();
            variables.retain(|(name, _)| !REPOSITORY_VARIABLES.contains(&name.as_str()));
            return variables;
        }
        let mut variables = Vec::from_iter(std::env::var("PATH").map(|path| ("PATH".into(), path)));
        variables.extend(ISOLATION.iter().map(|&(name, value)| (name.into(), value.into())));
        if let GitCredentials::Repository { url, variables: granted } = &self.git
            && Address::parse(url).is_ok_and(|trusted| shares_credentials(&trusted.url, target))
        {
            variables.extend(granted.iter().cloned());
        }
        variables
    }
}
