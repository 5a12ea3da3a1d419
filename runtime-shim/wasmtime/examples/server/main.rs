//! A long-polling HTTP server on loopback that runs one instance for each request:
//! `cargo run --example server [MODE]`. It prints its address. `runner.rs` lists the modes.
//!
//! | Path | Does |
//! |---|---|
//! | `/wait/DEPTH` | runs `guest.wat`, which waits for the next message in the middle of its call |
//! | `/publish/NUMBER` | sends a message to every waiting instance |
//! | `/count` | returns how many instances are waiting |

mod runner;

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::Arc;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode};
use hyper_util::rt::TokioIo;
use runner::{MAX_REQUEST_COUNT, Runner};
use tokio::net::TcpSocket;
use tokio::sync::watch;
use wasmtime::Result;

async fn handle_request(
    runner: &Runner,
    messages: &watch::Sender<i32>,
    path: &str,
) -> (StatusCode, String) {
    let (route, argument) = path.trim_start_matches('/').split_once('/').unwrap_or((path, ""));
    match (route, argument.parse()) {
        ("wait", Ok(depth)) => match runner.run_guest(messages, depth).await {
            Ok(result) => (StatusCode::OK, result.to_string()),
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.root_cause().to_string()),
        },
        ("publish", Ok(message)) => {
            messages.send_replace(message);
            (StatusCode::OK, "published".into())
        }
        // Each waiting guest owns one receiver.
        ("/count", _) => (StatusCode::OK, messages.receiver_count().to_string()),
        _ => (StatusCode::NOT_FOUND, format!("no route for {path}")),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let runner = Arc::new(Runner::new(std::env::args().nth(1).as_deref().unwrap_or("own-store"))?);
    let messages = watch::Sender::new(0);
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let listener = socket.listen(MAX_REQUEST_COUNT)?;
    println!("http://{}", listener.local_addr()?);
    loop {
        let (stream, _) = listener.accept().await?;
        let (runner, messages) = (runner.clone(), messages.clone());
        tokio::spawn(async move {
            let (runner, messages) = (&*runner, &messages);
            let service = service_fn(|request| async move {
                let path = request.uri().path().to_owned();
                drop(request);
                let (status, body) = handle_request(runner, messages, &path).await;
                let mut response = Response::new(body);
                *response.status_mut() = status;
                Ok::<_, Infallible>(response)
            });
            // When a client disconnects, hyper drops its request's future, and so its store.
            _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
        });
    }
}
