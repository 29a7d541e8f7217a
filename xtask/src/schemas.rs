//! Makes the built-in Kubernetes schemas from a real API server's OpenAPI document.

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::{project, succeed};

const DESTINATION: &str = "crates/engines/schemas/kubernetes.json";
const TOKEN: &str = "schemas";

struct Server(Child);

impl Server {
    fn start(program: &str, folder: &Path, arguments: &str) -> Result<Self> {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(folder).stderr(Stdio::null());
        let hint = "conda-forge has it, in kubernetes-server or etcd";
        command.spawn().map(Self).with_context(|| format!("cannot run {program}; {hint}"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// `kube-apiserver`, `etcd`, `openssl`, `curl` and `gzip` must be on `PATH`.
pub(crate) fn run() -> Result<()> {
    let mut document = open_api()?;
    let mut definitions = document["definitions"].take();
    definitions.as_object_mut().context("no definitions")?.values_mut().for_each(strip);
    let file = project().join(DESTINATION);
    fs::write(&file, json!({"info": document["info"], "definitions": definitions}).to_string())?;
    succeed(Command::new("gzip").args(["--best", "--no-name", "--force"]).arg(file))?;
    println!("wrote {DESTINATION}.gz for Kubernetes {}", document["info"]["version"]);
    Ok(())
}

fn open_api() -> Result<Value> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0"));
    let [store, peer, port] = listeners.map(|listener| anyhow::Ok(listener?.local_addr()?.port()));
    let (store, peer, port) = (format!("http://127.0.0.1:{}", store?), peer?, port?);
    fs::write(folder.join("tokens"), format!("{TOKEN},admin,1,system:masters"))?;
    succeed(Command::new("openssl").args(["genrsa", "-out", "key", "2048"]).current_dir(folder))?;
    let etcd = format!(
        "--listen-client-urls={store} --advertise-client-urls={store} \
         --listen-peer-urls=http://127.0.0.1:{peer}"
    );
    let _etcd = Server::start("etcd", folder, &etcd)?;
    // Alpha and beta kinds are switched on, as some cluster may serve them.
    let api = format!(
        "--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
         --secure-port={port} --endpoint-reconciler-type=none --cert-dir=. --token-auth-file=tokens \
         --service-account-issuer=https://localhost --service-account-key-file=key \
         --service-account-signing-key-file=key --runtime-config=api/all=true \
         --feature-gates=AllAlpha=true,AllBeta=true,OpenAPIEnums=false"
    );
    let _api = Server::start("kube-apiserver", folder, &api)?;
    let get = |path: &str| {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--fail", "--noproxy", "*", "--cacert", "apiserver.crt"]);
        curl.args(["--oauth2-bearer", TOKEN, &format!("https://127.0.0.1:{port}/{path}")]);
        curl.current_dir(folder).output()
    };
    for _ in 0..120 {
        if get("readyz")?.status.success() {
            return Ok(serde_json::from_slice(&get("openapi/v2")?.stdout)?);
        }
        thread::sleep(Duration::from_secs(1));
    }
    bail!("kube-apiserver did not become ready")
}

/// A property may itself be named `description`, so this follows the schema's structure.
fn strip(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.remove("description");
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(strip),
            ("items" | "additionalProperties", inner) => strip(inner),
            _ => {}
        }
    }
}
