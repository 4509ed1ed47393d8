//! Every sentence that the embedded voice says. Numbers stay digits here: the synthesiser spells them out.

use jiff::fmt::temporal::Pieces;
use qwenaudio_config::table::EMBEDDED_CHAT;
use qwenaudio_protocol::{
    Millis,
    memory::MemoryOutput,
    notes::NotesOutput,
    question::{Decision, FieldKind, InputMode, InputRequest, Permission, Question},
    realtime::Medium,
    task::{Recurrence, TaskStatus},
    text,
    tools::{TaskBrief, Timed, Timing, ToolOutput},
};
use qwenaudio_speech::{
    chat::Size,
    hearing::Endpointer,
    router::Intent,
    speakable::{self, Coverage, Summary},
};

use super::{errands::facts, form, listener::Flaw};

pub const GREETING: &str = "Hello. What would you like done?";
pub const WELCOME: &str = "You're welcome.";
pub const FAREWELL: &str = "Goodbye.";
pub const HELP: &str = "Tell me what you want done, and I'll pass it to your agent. \
    You can ask how it's going, cancel it, set a reminder, keep a list, or ask me a general question.";
/// Said before the task is stored, so it claims no more than an intention.
pub const PASSING_ON: &str = "Passing that to the agent.";
const ACCEPTED: &str = "I'm on it.";
const ALLOWED: &str = "Allowed.";
const REFUSED: &str = "I've refused it.";
/// Single clauses whose sound is made at start-up.
pub const REHEARSED: [&str; 4] = [PASSING_ON, ACCEPTED, ALLOWED, REFUSED];
pub const OFFER_TO_CANCEL: &str = "Do you want the latest task cancelled?";
pub const LEFT_ALONE: &str = "I've left it as it is.";
pub const WHEN: &str = "When should I remind you?";
pub const OF_WHAT: &str = "What should I remind you of?";
pub const DROPPED: &str = "I've dropped that.";
pub const BEYOND_CHAT: &str = "I can't do or check that myself. To pass it on, say: ask the agent.";
pub const NOTHING_KEPT: &str = "What should I ask it? Say the whole request.";
pub const NOTHING_ASKED: &str = "Nothing is waiting for an answer. If it's for the agent, tell me in a full sentence.";
pub const NOTHING_SAID: &str = "I haven't said anything yet.";
pub const NOT_CAUGHT: &str = "Sorry, I didn't catch that.";

/// Shared by all the results of one announcement.
const RESULT_CHARS: usize = 300;
const SENTENCE_CHARS: usize = 120;
const OBJECTIVE_CHARS: usize = 70;
const MAX_SPOKEN_TASKS: usize = 3;
const MAX_SPOKEN_ITEMS: usize = 12;
const MAX_SPOKEN_CHOICES: usize = 6;

/// `percent` is how much of the ears and voice has been downloaded, if they are being.
pub fn preparing(percent: Option<u64>, chat: Option<Size>) -> String {
    let Some(percent) = percent else { return "Loading the voice".into() };
    let follows = |size: Size| {
        format!(". A chat model of {} MB follows, unless {}=off.", size.megabytes(), EMBEDDED_CHAT.names[0])
    };
    format!("Downloading the voice: {percent}%{}", chat.map(follows).unwrap_or_default())
}

pub fn chat_not_ready(state: &str) -> String {
    format!("I can't answer that yet: my chat model {state}. Try again soon, or say: ask the agent.")
}

pub fn chat_failed(why: &str) -> String {
    format!(
        "My chat model did not load, and I'm trying again. Meanwhile, you can say: ask the agent. {}",
        gist(why, RESULT_CHARS)
    )
}

pub fn not_cancelled(candidates: &[&TaskBrief]) -> String {
    match candidates {
        [] => "Nothing of mine goes by that name, so nothing is cancelled. If it's work, say: ask the agent.".into(),
        _ => format!(
            "That fits several, so nothing is cancelled. {} Name the one that you mean.",
            some_of(candidates.iter().copied().map(standing))
        ),
    }
}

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
pub fn tool_output(output: &ToolOutput, intent: &Intent) -> Option<String> {
    Some(match output {
        ToolOutput::Accepted { .. } => ACCEPTED.into(),
        ToolOutput::Duplicate { .. } => "I already have that one.".into(),
        ToolOutput::Tasks { tasks } => status(tasks),
        ToolOutput::CancelRequested { tasks } => cancellation(tasks),
        ToolOutput::Time { local_time, .. } => {
            on_the_clock(local_time, if *intent == Intent::Date { "It's %A, %B %-d." } else { "It's %-I:%M %p." })
        }
        ToolOutput::Decided { decision: Decision::Once, .. } => ALLOWED.into(),
        ToolOutput::Decided { decision: Decision::Always, .. } => {
            "Allowed, and I won't ask again in this conversation.".into()
        }
        ToolOutput::Decided { decision: Decision::Reject, .. } => REFUSED.into(),
        ToolOutput::Answered { .. } => "I've passed that on.".into(),
        ToolOutput::Failed(error) => text::line(&error.user_message, RESULT_CHARS),
        ToolOutput::Memory(output) => memory(output),
        ToolOutput::Notes(output) => notes(output),
        ToolOutput::External { content } => text::line(content, RESULT_CHARS),
        ToolOutput::Scheduled { timing, .. } => format!("The reminder is set for {}.", due(timing)),
        ToolOutput::Superseded | ToolOutput::Sleeping | ToolOutput::AuthorizationPending { .. } => return None,
    })
}

fn memory(output: &MemoryOutput) -> String {
    match output {
        MemoryOutput::Read { documents } => {
            match facts(documents).map(|(_, line)| line).collect::<Vec<_>>().join("\n\n") {
                all if all.is_empty() => "I don't remember anything about you yet.".into(),
                all => format!("You've told me: {}", speakable::summary(&all, 2 * RESULT_CHARS).text),
            }
        }
        MemoryOutput::Updated { .. } => "I've updated my memory.".into(),
        MemoryOutput::Unchanged { .. } => "I knew that already.".into(),
    }
}

pub fn not_forgotten(matches: usize) -> String {
    match matches {
        0 => "I don't have that in my memory.".into(),
        _ => format!("That fits {matches} things, so I've forgotten none. Say more of the one that you mean."),
    }
}

fn notes(output: &NotesOutput) -> String {
    let tell =
        |items: &[String], sentence: String| (!items.is_empty()).then(|| sentence.replacen("{}", &listed(items), 1));
    let sentences = match output {
        NotesOutput::Lists { lists } => {
            let names: Vec<_> = lists.iter().map(|summary| summary.list.clone()).collect();
            vec![tell(&names, "Your lists are: {}.".into()).or(Some("You have no lists.".into()))]
        }
        NotesOutput::Shown { list, items } if items.is_empty() => vec![Some(format!("Your {list} list is empty."))],
        NotesOutput::Shown { list, items } => vec![Some(format!("Your {list} list has: {}.", listed(items)))],
        NotesOutput::Added { list, added, duplicates } => {
            vec![
                tell(added, format!("I've added {{}} to your {list} list.")),
                tell(duplicates, "It already had {}.".into()),
            ]
        }
        NotesOutput::Removed { list, removed, not_found, ambiguous } => {
            let candidates: Vec<_> = ambiguous.iter().flat_map(|doubt| doubt.candidates.clone()).collect();
            vec![
                tell(removed, format!("I've taken {{}} off your {list} list.")),
                tell(not_found, "I didn't find {}.".into()),
                tell(&candidates, "I've left {}, as I couldn't tell which you meant.".into()),
            ]
        }
        NotesOutput::Cleared { list, .. } => vec![Some(format!("I've cleared your {list} list."))],
        NotesOutput::Dropped { list } => vec![Some(format!("I've deleted your {list} list."))],
        NotesOutput::Ambiguous { candidates } => {
            vec![tell(candidates, "That name fits {}, so I've done nothing.".into())]
        }
        NotesOutput::NotFound { candidates } => {
            vec![Some("You have no such list.".into()), tell(candidates, "Your lists are: {}.".into())]
        }
    };
    text::printable(&sentences.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

/// "a, b and c".
fn listed(items: &[String]) -> String {
    let mut names: Vec<_> = items.iter().take(MAX_SPOKEN_ITEMS).map(|item| text::line(item, SENTENCE_CHARS)).collect();
    names.extend((items.len() > MAX_SPOKEN_ITEMS).then(|| format!("{} more", items.len() - MAX_SPOKEN_ITEMS)));
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

/// `local_time` is RFC 3339.
fn on_the_clock(local_time: &str, format: &str) -> String {
    let formatted = |pieces: Pieces| Some(pieces.date().to_datetime(pieces.time()?).strftime(format).to_string());
    Pieces::parse(local_time).ok().and_then(formatted).unwrap_or_else(|| local_time.into())
}

fn due(timing: &Timing) -> String {
    let format = match timing.recurrence {
        Recurrence::Once => "%A, %B %-d, at %-I:%M %p",
        Recurrence::Daily => "%-I:%M %p every day",
        Recurrence::Weekdays => "%-I:%M %p every weekday",
        Recurrence::Weekly => "%-I:%M %p every %A",
    };
    on_the_clock(&timing.execute_at, format)
}

pub fn reminders(tasks: Vec<&TaskBrief>) -> String {
    if tasks.is_empty() { "You have no reminders.".into() } else { some_of(tasks.into_iter().map(standing)) }
}

/// `tasks` are newest first.
fn status(tasks: &[TaskBrief]) -> String {
    let tasks: Vec<_> = tasks.iter().filter(|task| task.task_status != TaskStatus::Scheduled).collect();
    let active: Vec<_> = tasks.iter().copied().rev().filter(|task| !task.task_status.has_ended()).collect();
    match tasks.first() {
        None => "There are no tasks yet.".into(),
        Some(last) if active.is_empty() => format!("Nothing is running. {}", standing(last)),
        Some(_) => some_of(active.into_iter().map(standing)),
    }
}

fn standing(task: &TaskBrief) -> String {
    let name = name(task);
    match (task.task_status, &task.waiting_for) {
        (TaskStatus::Scheduled, _) => {
            format!("{name} is set for {}.", task.timing.as_ref().map_or("later".into(), due))
        }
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

/// The announcement, and the prose that it leaves for [`more`].
pub fn results(tasks: &[TaskBrief], medium: Medium) -> (String, String) {
    let mut unread = Vec::new();
    let report = |task: &TaskBrief| {
        let opening = match (tasks.len(), task.task_status) {
            _ if is_reminder(task) => "A reminder:".into(),
            (1, TaskStatus::Completed) => "The agent has finished.".into(),
            _ => standing(task),
        };
        let outcome = task.outcome.as_deref().unwrap_or_default();
        let details = match medium {
            Medium::Text => format!("\n\n{}", text::printable(outcome)),
            Medium::Speech => {
                let told = speakable::outcome(outcome, (RESULT_CHARS / tasks.len()).max(SENTENCE_CHARS));
                if told.rest.is_empty() {
                    format!(" {}", pointing_to_screen(told))
                } else {
                    unread.push(if tasks.len() > 1 { format!("{}: {}", name(task), told.rest) } else { told.rest });
                    format!(" {}", told.text)
                }
            }
        };
        opening + details.trim_end()
    };
    // Every result is named, however many there are, since each will count as heard.
    let text = tasks.iter().map(report).collect::<Vec<_>>().join(if medium == Medium::Text { "\n\n" } else { " " });
    (if unread.is_empty() { text } else { format!("{text} For the rest, say: tell me more.") }, unread.join(" "))
}

/// The next part of a result, and what is then left.
pub fn more(unread: &str) -> (String, String) {
    match speakable::opening(unread, 2 * RESULT_CHARS) {
        _ if unread.is_empty() => {
            ("There is no more to read out. Anything else is on the screen.".into(), String::new())
        }
        (text, "") => (text, String::new()),
        (text, rest) => (format!("{text} There is more."), rest.into()),
    }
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
    pointing_to_screen(speakable::summary(markdown, max_chars))
}

fn pointing_to_screen(summary: Summary) -> String {
    match summary.coverage {
        Coverage::Whole => summary.text,
        Coverage::Partial => format!("{} The details are on the screen.", summary.text).trim_start().into(),
    }
}

fn sentence(markdown: &str) -> String {
    speakable::summary(markdown, SENTENCE_CHARS).text
}

fn name(task: &TaskBrief) -> String {
    let kind = if is_reminder(task) { "The reminder" } else { "The task" };
    let objective = speakable::summary(&task.objective, OBJECTIVE_CHARS).text;
    match objective.split(". ").next().unwrap_or_default().trim_end_matches(['.', '?', '!']) {
        "" => kind.into(),
        objective => format!("{kind} \"{objective}\""),
    }
}

fn is_reminder(task: &TaskBrief) -> bool {
    task.timing.as_ref().is_some_and(|timing| timing.action == Timed::Reminder)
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
