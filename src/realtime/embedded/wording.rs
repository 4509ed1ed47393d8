//! Every sentence that the embedded voice says. Numbers stay digits here: the synthesiser spells them out.

use jiff::fmt::temporal::Pieces;
use qwenaudio_protocol::{
    Millis,
    question::{Decision, FieldKind, InputMode, InputRequest, Permission, Question},
    realtime::Medium,
    task::TaskStatus,
    text,
    tools::{TaskBrief, Timed, ToolOutput},
};
use qwenaudio_speech::{
    hearing::Endpointer,
    router::Intent,
    speakable::{self, Coverage},
};

use super::{form, listener::Flaw};

pub const GREETING: &str = "Hello. What would you like done?";
pub const WELCOME: &str = "You're welcome.";
pub const FAREWELL: &str = "Goodbye.";
pub const HELP: &str = "Tell me what you want done, and I'll pass it to your agent. \
    You can ask how it's going, cancel it, or ask for the time.";
pub const UNSURE_CANCEL: &str = "Nothing is cancelled. To stop the latest work, say: cancel the task.";
pub const NOTHING_ASKED: &str = "Nothing is waiting for an answer. If it's for the agent, tell me in a full sentence.";
pub const NOTHING_SAID: &str = "I haven't said anything yet.";
pub const NOT_CAUGHT: &str = "Sorry, I didn't catch that.";

/// Shared by all the results of one announcement.
const RESULT_CHARS: usize = 300;
const SENTENCE_CHARS: usize = 120;
const OBJECTIVE_CHARS: usize = 70;
const MAX_SPOKEN_TASKS: usize = 3;
const MAX_SPOKEN_CHOICES: usize = 6;

pub fn flaw(flaw: Flaw) -> String {
    match flaw {
        Flaw::Unrecognised => NOT_CAUGHT.into(),
        Flaw::TooLong => format!(
            "That was over {}, so I haven't acted on it. Please say it more briefly, or type it.",
            duration(Endpointer::MAX_UTTERANCE_MS.into())
        ),
    }
}

/// `None` if there is nothing to say.
pub fn tool_output(output: &ToolOutput, intent: Intent) -> Option<String> {
    Some(match output {
        ToolOutput::Accepted { .. } => "I'm on it.".into(),
        ToolOutput::Duplicate { .. } => "I already have that one.".into(),
        ToolOutput::Tasks { tasks } => status(tasks),
        ToolOutput::CancelRequested { tasks } => cancellation(tasks),
        ToolOutput::Time { local_time, .. } => {
            time(local_time, intent).unwrap_or_else(|| format!("It's {local_time}."))
        }
        ToolOutput::Decided { decision: Decision::Once, .. } => "Allowed.".into(),
        ToolOutput::Decided { decision: Decision::Always, .. } => {
            "Allowed, and I won't ask again in this conversation.".into()
        }
        ToolOutput::Decided { decision: Decision::Reject, .. } => "I've refused it.".into(),
        ToolOutput::Answered { .. } => "I've passed that on.".into(),
        ToolOutput::Failed(error) => text::line(&error.user_message, RESULT_CHARS),
        ToolOutput::Memory(_) | ToolOutput::Notes(_) => "Done.".into(),
        ToolOutput::External { content } => text::line(content, RESULT_CHARS),
        ToolOutput::AuthorizationPending { .. } => return None,
        ToolOutput::Scheduled { .. } => "That is scheduled.".into(),
        ToolOutput::Superseded | ToolOutput::Sleeping => return None,
    })
}

fn time(local_time: &str, intent: Intent) -> Option<String> {
    let pieces = Pieces::parse(local_time).ok()?;
    let format = if intent == Intent::Date { "It's %A, %B %-d." } else { "It's %-I:%M %p." };
    Some(pieces.date().to_datetime(pieces.time()?).strftime(format).to_string())
}

/// `tasks` are newest first.
fn status(tasks: &[TaskBrief]) -> String {
    let active: Vec<_> = tasks.iter().rev().filter(|task| !task.task_status.has_ended()).collect();
    match tasks.first() {
        None => "There are no tasks yet.".into(),
        Some(last) if active.is_empty() => format!("Nothing is running. {}", standing(last)),
        Some(_) => some_of(active.into_iter().map(standing)),
    }
}

fn standing(task: &TaskBrief) -> String {
    let name = name(task);
    match (task.task_status, &task.waiting_for) {
        (TaskStatus::Scheduled, _) => format!("{name} is scheduled."),
        (TaskStatus::Queued, _) => format!("{name} is waiting its turn."),
        (TaskStatus::Cancelling, _) => format!("{name} is being stopped."),
        (TaskStatus::Cancelled, _) => format!("{name} was cancelled."),
        (TaskStatus::Completed, _) => format!("{name} has finished."),
        (TaskStatus::Failed, _) => format!("{name} failed."),
        (_, Some(need)) => format!("{name} is waiting for your answer to: {}", sentence(need)),
        (_, None) => {
            let update = task.recent_updates.last().map(|update| sentence(update)).filter(|update| !update.is_empty());
            let latest = update.map(|update| format!(" Latest: {update}")).unwrap_or_default();
            format!("{name} has been running for {}.{latest}", duration(task.elapsed_ms))
        }
    }
}

fn cancellation(tasks: &[TaskBrief]) -> String {
    if tasks.is_empty() { "There is nothing to cancel.".into() } else { some_of(tasks.iter().map(standing)) }
}

pub fn progress(task: &TaskBrief) -> String {
    format!("{} is still under way.", name(task))
}

pub fn results(tasks: &[TaskBrief], medium: Medium) -> String {
    let report = |task: &TaskBrief| {
        let opening = match (tasks.len(), task.task_status) {
            _ if task.timing.as_ref().is_some_and(|timing| timing.action == Timed::Reminder) => "A reminder:".into(),
            (1, TaskStatus::Completed) => "The agent has finished.".into(),
            _ => standing(task),
        };
        let outcome = task.outcome.as_deref().unwrap_or_default();
        let details = match medium {
            Medium::Text => format!("\n\n{}", text::printable(outcome)),
            Medium::Speech => format!(" {}", gist(outcome, (RESULT_CHARS / tasks.len()).max(SENTENCE_CHARS))),
        };
        opening + details.trim_end()
    };
    // Every result is named, however many there are, since each will count as heard.
    tasks.iter().map(report).collect::<Vec<_>>().join(if medium == Medium::Text { "\n\n" } else { " " })
}

/// One sentence.
pub fn recap(tasks: &[TaskBrief]) -> String {
    match tasks {
        [task] => format!("{}, and the details are on the screen.", standing(task).trim_end_matches('.')),
        _ => format!("{} tasks have ended, and their results are on the screen.", tasks.len()),
    }
}

pub fn question(question: &Question) -> String {
    match question {
        Question::Permission(request) => permission(request),
        Question::Input(request) => input_request(request),
    }
}

/// It holds no word of consent, so that its echo cannot answer it.
pub fn permission(permission: &Permission) -> String {
    let (wish, action) = match &permission.operation.command {
        Some(command) => ("wants to run", command),
        None => ("asks permission for", &permission.summary),
    };
    // Not as Markdown: every character of a command matters.
    let spoken = text::line(action, SENTENCE_CHARS);
    let warning = if spoken.ends_with('…') { " There is more, so please read it on the screen." } else { "" };
    format!("The agent {wish}: {spoken}.{warning} Shall I let it?")
}

pub fn input_request(request: &InputRequest) -> String {
    let how = match &request.mode {
        InputMode::Text => String::new(),
        InputMode::Url { .. } => " Open the link on the screen, and then say: done.".into(),
        InputMode::Form { fields } => match form::spoken_field(fields) {
            None => " Please fill in the form on the screen, or say: skip.".into(),
            Some(field) if field.choices.len() > MAX_SPOKEN_CHOICES => " The choices are on the screen.".into(),
            Some(field) if !field.choices.is_empty() => {
                format!(" The choices are: {}.", text::line(&field.choices.join(", "), RESULT_CHARS))
            }
            Some(field) if matches!(field.kind, FieldKind::Number | FieldKind::Integer) => " Say a number.".into(),
            Some(_) => String::new(),
        },
    };
    format!("The agent asks: {}{how}", gist(&request.prompt, RESULT_CHARS))
}

pub fn ask_again(question: &str) -> String {
    format!("I need a clear answer first. {question}")
}

fn gist(markdown: &str, max_chars: usize) -> String {
    let summary = speakable::summary(markdown, max_chars);
    match summary.coverage {
        Coverage::Whole => summary.text,
        Coverage::Partial => format!("{} The details are on the screen.", summary.text).trim_start().into(),
    }
}

fn sentence(markdown: &str) -> String {
    speakable::summary(markdown, SENTENCE_CHARS).text
}

fn name(task: &TaskBrief) -> String {
    let objective = speakable::summary(&task.objective, OBJECTIVE_CHARS).text;
    match objective.split(". ").next().unwrap_or_default().trim_end_matches(['.', '?', '!']) {
        "" => "The task".into(),
        objective => format!("The task \"{objective}\""),
    }
}

fn some_of(sentences: impl ExactSizeIterator<Item = String>) -> String {
    let left_out = sentences.len().saturating_sub(MAX_SPOKEN_TASKS);
    let rest = (left_out > 0).then(|| format!("The screen shows {left_out} more."));
    sentences.take(MAX_SPOKEN_TASKS).chain(rest).collect::<Vec<_>>().join(" ")
}

fn duration(ms: Millis) -> String {
    let (count, unit) = match ms / 1000 {
        seconds @ ..60 => (seconds.max(1), "second"),
        seconds @ ..7200 => (seconds / 60, "minute"),
        seconds => (seconds / 3600, "hour"),
    };
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}
