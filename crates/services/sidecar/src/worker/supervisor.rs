//! The server's side of a worker's conversation. Nothing that a worker says is trusted.

use std::io::{self, BufReader};

use bytes::Bytes;
use hydrant_diag::{Error, Limit, Result};
use hydrant_host::{Command, Kind, Services, Source, Trace, Tree};
use hydrant_sandbox::Process;

use super::wire::{self, Assignment, Fetched, Message, Question};
use crate::report::{Report, Step};

/// What a message may hold beyond the limit on output: a trace, warnings and framing.
const SLACK_BYTES: u64 = 16 << 20;

/// The outer error is a broken conversation, and the inner one a failed render.
pub(super) fn converse(
    worker: &mut Process,
    assignment: &Assignment,
    services: &dyn Services,
    report: &Report,
) -> io::Result<Result<(Trace, Bytes)>> {
    let most_bytes = assignment.limits.get(Limit::OutputBytes).saturating_add(SLACK_BYTES);
    let mut sources = Vec::new();
    worker.send(&wire::encode(assignment)?);
    let mut worker = BufReader::new(worker);
    loop {
        report.enter(Step::Render);
        let message = wire::read(&mut worker, most_bytes)?;
        if !matches!(message, Message::Done(_)) {
            report.enter(Step::Services);
        }
        let reply = match message {
            Message::Done(Err(error)) => return Ok(Err(error)),
            Message::Done(Ok(trace)) => {
                return Ok(Ok((trace, wire::read_frame(&mut worker, most_bytes)?.into())));
            }
            Message::Fetch(remote) => wire::encode(&services.fetch(&remote).map(|source| {
                let Source { tree, path, digest } = source;
                sources.push(tree);
                Fetched { number: sources.len() - 1, path, digest }
            })),
            Message::Ask(number, question, path) => {
                let tree = sources.get(number).ok_or_else(|| io::Error::other("no such source"))?;
                answer(tree.as_ref(), &question, &path)
            }
            Message::Decrypt { file, content } => wire::encode(&services.decrypt(&file, &content)),
            Message::RunImage { reference, input } => {
                wire::encode(&services.run(Command::Image { reference: &reference }, &input))
            }
            Message::Exec { words, folder, input } => wire::encode(
                &services.run(Command::Exec { words: &words, folder: &folder }, &input),
            ),
        };
        worker.get_mut().send(&reply?);
    }
}

fn answer(tree: &dyn Tree, question: &Question, path: &str) -> io::Result<Vec<u8>> {
    let kind = plain_kind(tree, path);
    let expect = |wanted| match kind.clone()? {
        Some(found) if found == wanted => Ok(()),
        _ => Err(Error::denied("the worker asked for a path that it may not")),
    };
    match question {
        Question::Kind => wire::encode(&kind),
        Question::Read => wire::encode(&expect(Kind::File).and_then(|()| tree.read(path))),
        Question::LinkTarget => {
            wire::encode(&expect(Kind::Link).and_then(|()| tree.link_target(path)))
        }
        Question::List => wire::encode(&expect(Kind::Folder).and_then(|()| tree.list(path))),
    }
}

/// What is at `path`, if the way to it is as a `Tree` requires: downwards, and through no link.
fn plain_kind(tree: &dyn Tree, path: &str) -> Result<Option<Kind>> {
    if !path.is_empty() && path.split('/').any(|name| matches!(name, "" | "." | "..")) {
        return Ok(None);
    }
    for (end, _) in path.match_indices('/') {
        if tree.kind(&path[..end])? != Some(Kind::Folder) {
            return Ok(None);
        }
    }
    tree.kind(path)
}

#[cfg(test)]
mod tests {
    use hydrant_diag::Limits;
    use hydrant_system::DiskTree;

    use super::*;

    #[test]
    fn a_worker_cannot_read_past_a_download() {
        let store = tempfile::tempdir().unwrap();
        hydrant_testkit::write_files(store.path(), &[("mine/sub/a", "mine"), ("other/a", "other")]);
        std::os::unix::fs::symlink("../other", store.path().join("mine/folder")).unwrap();
        std::os::unix::fs::symlink("../other/a", store.path().join("mine/file")).unwrap();
        let tree = DiskTree::new(store.path().join("mine"), Limits::default());
        let read = |path: &str| {
            let reply = answer(&tree, &Question::Read, path).unwrap();
            wire::read::<Result<Bytes>>(&mut reply.as_slice(), u64::MAX).unwrap().ok()
        };
        assert_eq!(read("sub/a").unwrap(), "mine");
        for path in
            ["../other/a", "folder/a", "file", store.path().join("other/a").to_str().unwrap()]
        {
            assert_eq!(read(path), None, "{path}");
        }
    }
}
