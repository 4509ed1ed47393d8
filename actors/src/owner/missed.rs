//! News that has had nobody listening for a while, and so goes to the desktop.

use qwenaudio_protocol::{
    Millis,
    ids::{SessionId, TaskId},
    task::{NotificationStatus, TaskKind},
    text,
    wire::{TaskChange, TaskEvent},
};

const BODY_CHARS: usize = 160;

/// Plain text. It names the task, and leaves the result and the command for the page.
#[derive(Clone, Debug, PartialEq)]
pub struct Notification {
    pub title: &'static str,
    pub body: String,
}

struct News {
    task: TaskId,
    session: SessionId,
    notification: Notification,
    due_at: Millis,
}

#[derive(Default)]
pub(super) struct Missed(Vec<News>);

impl Missed {
    pub fn follow(&mut self, TaskEvent { change, task, .. }: &TaskEvent, due_at: Millis) {
        let title = match change {
            TaskChange::Progress => return,
            _ if task.authorization.is_some() => Some("Your permission is needed"),
            _ if task.input_request.is_some() => Some("Your agent has a question"),
            _ if task.notification_status != NotificationStatus::Pending => None,
            TaskChange::Completed if task.kind == TaskKind::Reminder => Some("Reminder"),
            TaskChange::Completed => Some("A task is done"),
            _ => Some("A task did not finish"),
        };
        self.0.retain(|news| news.task != task.id);
        self.0.extend(title.map(|title| News {
            task: task.id.clone(),
            session: task.session_id.clone(),
            notification: Notification {
                title,
                body: text::mask_secrets(&text::line(&task.objective, BODY_CHARS)).into(),
            },
            due_at,
        }));
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.0.first().map(|news| news.due_at)
    }

    /// Only one, however many are due: a restart that fails a whole queue is one piece of news.
    pub fn take_due(&mut self, has_listener: impl Fn(&SessionId) -> bool, now: Millis) -> Option<Notification> {
        let due = self.0.extract_if(.., |news| news.due_at <= now);
        let mut missed = due.filter(|news| !has_listener(&news.session)).map(|news| news.notification);
        let first = missed.next()?;
        Some(match missed.count() {
            0 => first,
            more => Notification { body: format!("{} (and {more} more)", first.body), ..first },
        })
    }
}
