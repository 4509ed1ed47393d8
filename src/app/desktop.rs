//! Desktop notifications, through the program that each system has for them.

use std::process::Stdio;

use qwenaudio_actors::Notification;
use tokio::process::Command;

/// The text goes in arguments of its own, never into a script or an option.
fn command(Notification { title, body }: &Notification) -> Command {
    let mut command = Command::new(if cfg!(target_os = "macos") { "osascript" } else { "notify-send" });
    if cfg!(target_os = "macos") {
        let script = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
        command.args(script.iter().flat_map(|line| ["-e", line])).args([title, body.as_str()]);
    } else {
        // `notify-send` reads backslash escapes in a body, and the desktop reads markup.
        let body = body.replace('\\', r"\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        command.args(["--app-name=qwenaudio", "--", title, &body]);
    }
    command
}

pub fn notify(notification: Notification) {
    let mut command = command(&notification);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    tokio::spawn(async move {
        // A server has no desktop, and the news waits in the outbox either way.
        if let Ok(Err(error)) = tokio::time::timeout(std::time::Duration::from_secs(10), command.status()).await {
            tracing::debug!(%error, "the desktop was not notified");
        }
    });
}
