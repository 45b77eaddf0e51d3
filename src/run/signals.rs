//! Ctrl-C and SIGTERM: the first ends the work in good order, the second at once.

use std::io;

use tokio::signal::unix::{SignalKind, signal};

use crate::workspace::process::Cancel;

/// After an immediate exit, the scratch folder's watchdog ends the children.
pub fn cancel_on_signals() -> io::Result<Cancel> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    let (mut interrupt, mut terminate) = {
        let _inside = runtime.enter();
        // Once handled, a limit on file size shows as a failed write, like a full disk, and does
        // not kill.
        drop(signal(SignalKind::from_raw(
            rustix::process::Signal::XFSZ.as_raw(),
        ))?);
        (
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        )
    };
    let cancel = Cancel::default();
    let signalled = cancel.clone();
    std::thread::spawn(move || {
        loop {
            runtime.block_on(async {
                tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                }
            });
            if signalled.is_cancelled() {
                std::process::exit(130);
            }
            signalled.cancel();
        }
    });
    Ok(cancel)
}
