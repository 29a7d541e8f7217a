//! As much of gRPC as one service needs, straight on `h2`.
//!
//! `tonic` was refused: it needs the same [`authority`] layer below it, and above it would add
//! `hyper` and `tower` for the sake of a five-byte frame and two trailers.

mod authority;
mod call;
pub(crate) mod health;
pub(crate) mod reflection;
mod status;

pub(crate) use authority::AnyAuthority;
use bytes::Bytes;
pub(crate) use call::{Call, Incoming, framed};
pub(crate) use status::{Code, Status};
use tokio::net::UnixStream;

/// How far a sender may run ahead of the spool, and so what a waiting stream holds in memory.
const WINDOW_BYTES: u32 = 256 << 10;

pub(crate) type Connection = h2::server::Connection<AnyAuthority<UnixStream>, Bytes>;

pub(crate) async fn handshake(socket: UnixStream) -> Result<Connection, h2::Error> {
    h2::server::Builder::new()
        .initial_window_size(WINDOW_BYTES)
        .initial_connection_window_size(4 * WINDOW_BYTES)
        .max_concurrent_streams(100)
        .handshake(AnyAuthority::new(socket))
        .await
}
