//! Commands that take more than one step: a look before the deed, or a question to the user.

use jiff::{Timestamp, fmt::temporal::Pieces, tz::TimeZone};
use qwenaudio_protocol::{
    memory::{Document, MemoryAction, MemoryCall, MemoryOutput, Page, Scope},
    notes::{NotesAction, NotesCall},
    task::{Recurrence, TaskStatus},
    tools::{TaskBrief, Timed, ToolCall, ToolOutput},
};
use qwenaudio_speech::router::{self, Cancellable, Errand, Intent, Repeat, Verdict, When};

use super::wording;

pub enum Step {
    Begin(Errand),
    Call(ToolCall),
    Say(String),
    Ask(String, Awaited),
}

/// What a question of our own waits for. Only the very next turn can answer it.
#[derive(Clone)]
pub enum Awaited {
    /// A plain yes to this.
    Approval(ToolCall),
    /// When to say this.
    Time(Option<String>),
    /// What to say then.
    Subject(When),
}

impl Awaited {
    /// `None` if the words are about something else.
    pub fn answer(self, words: &str, intent: &Intent) -> Option<Step> {
        let verdict = router::verdict(words);
        let remind = |when, what| Step::Begin(Errand::Remind { when: Some(when), what });
        Some(match self {
            Self::Approval(call) if verdict? == Verdict::Once => Step::Call(call),
            Self::Approval(_) => Step::Say(wording::LEFT_ALONE.into()),
            _ if verdict == Some(Verdict::Refuse) || matches!(intent, Intent::Cancel | Intent::UnsureCancel) => {
                Step::Say(wording::DROPPED.into())
            }
            Self::Time(what) => {
                let alone = |opening| When::find(&format!("{opening}{words}")).filter(|(_, rest)| rest.is_empty());
                remind(["", "in ", "at "].into_iter().find_map(alone)?.0, what)
            }
            Self::Subject(when) if matches!(intent, Intent::Work | Intent::Chat | Intent::FollowUp) => {
                let subject = words.strip_prefix("To ").or(words.strip_prefix("to ")).unwrap_or(words);
                remind(when, Some(subject.trim_end_matches('.').into()))
            }
            Self::Subject(_) => return None,
        })
    }
}

pub fn list_tasks() -> ToolCall {
    ToolCall::GetAgentTaskStatus { task_id: None, list_all: true }
}

pub fn offer_to_cancel() -> Step {
    Step::Ask(
        wording::OFFER_TO_CANCEL.into(),
        Awaited::Approval(ToolCall::CancelAgentTask { task_id: None, all: false }),
    )
}

pub fn begin(errand: &Errand) -> Step {
    let notes = |action, list: Option<&String>, items: &[String]| {
        Step::Call(ToolCall::Notes(NotesCall { action, list: list.cloned(), items: items.into() }))
    };
    match errand {
        Errand::Cancel { .. } | Errand::ListReminders => Step::Call(list_tasks()),
        Errand::Remind { when: None, what } => Step::Ask(wording::WHEN.into(), Awaited::Time(what.clone())),
        Errand::Remind { when: Some(when), what: None } => Step::Ask(wording::OF_WHAT.into(), Awaited::Subject(*when)),
        Errand::Remind { .. } => Step::Call(ToolCall::GetCurrentTime {}),
        Errand::AddToList { list, items } => notes(NotesAction::Add, Some(list), items),
        Errand::RemoveFromList { list, items } => notes(NotesAction::Remove, Some(list), items),
        Errand::ShowList(list) => notes(NotesAction::Show, Some(list), &[]),
        Errand::ClearList(list) => notes(NotesAction::Clear, Some(list), &[]),
        Errand::ListLists => notes(NotesAction::Lists, None, &[]),
        Errand::Remember(fact) => {
            let (action, document, content) = (MemoryAction::Append, Some(Scope::Memory), Some(fact.clone()));
            Step::Call(ToolCall::Memory(MemoryCall { action, document, content, ..MemoryCall::default() }))
        }
        Errand::Forget(_) | Errand::Recall => Step::Call(ToolCall::Memory(MemoryCall::default())),
    }
}

/// `None` if the output only has to be reported.
pub fn go_on(errand: &Errand, output: &ToolOutput) -> Option<Step> {
    let is_scheduled = |task: &&TaskBrief| task.task_status == TaskStatus::Scheduled;
    Some(match (errand, output) {
        (Errand::Cancel { name, kind }, ToolOutput::Tasks { tasks }) => {
            cancel_named(name, tasks.iter().filter(|task| is_scheduled(task) == (*kind == Cancellable::Reminder)))
        }
        (Errand::ListReminders, ToolOutput::Tasks { tasks }) => {
            Step::Say(wording::reminders(tasks.iter().filter(is_scheduled).collect()))
        }
        (Errand::Remind { when: Some(when), what: Some(what) }, ToolOutput::Time { local_time, time_zone, .. }) => {
            let unclear = || Step::Ask(wording::WHEN.into(), Awaited::Time(Some(what.clone())));
            schedule(*when, what, local_time, time_zone).map_or_else(unclear, Step::Call)
        }
        (Errand::Forget(words), ToolOutput::Memory(MemoryOutput::Read { documents })) => forget(words, documents),
        _ => return None,
    })
}

/// Each line that says something.
pub fn facts(documents: &[Page]) -> impl Iterator<Item = (Document, &str)> {
    let lines = documents.iter().flat_map(|page| page.content.lines().map(|line| (page.document, line.trim())));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

fn forget(words: &str, documents: &[Page]) -> Step {
    // Words such as "that" name nothing, and so would fit anything.
    let named: Vec<_> = facts(documents).filter(|(_, line)| mentions(line, words) && !mentions("", words)).collect();
    let [(document, line)] = named[..] else { return Step::Say(wording::not_forgotten(named.len())) };
    Step::Call(ToolCall::Memory(MemoryCall {
        action: MemoryAction::Replace,
        document: Some(if document == Document::User { Scope::User } else { Scope::Memory }),
        content: None,
        old_text: Some(line.into()),
        new_text: Some(String::new()),
    }))
}

fn schedule(when: When, what: &str, local_time: &str, time_zone: &str) -> Option<ToolCall> {
    let by_offset = || Some(Pieces::parse(local_time).ok()?.to_numeric_offset()?.to_time_zone());
    let now = local_time.parse::<Timestamp>().ok()?.to_zoned(TimeZone::get(time_zone).ok().or_else(by_offset)?);
    let execute_at = Some(when.resolve(&now)?.strftime("%FT%T%:z").to_string());
    let recurrence = match when.repeat {
        Repeat::Never => Recurrence::Once,
        Repeat::Daily => Recurrence::Daily,
        Repeat::Weekdays => Recurrence::Weekdays,
        Repeat::Weekly => Recurrence::Weekly,
    };
    let (reminder, action) = (what.into(), Timed::Reminder);
    Some(ToolCall::ScheduleReminder { reminder, execute_at, delay_seconds: None, action, recurrence })
}

/// Only a name that fits exactly one task cancels it.
fn cancel_named<'a>(name: &str, tasks: impl Iterator<Item = &'a TaskBrief>) -> Step {
    let named: Vec<_> = tasks.filter(|task| !task.task_status.has_ended() && mentions(&task.objective, name)).collect();
    match named[..] {
        [task] => Step::Call(ToolCall::CancelAgentTask { task_id: Some(task.task_id.clone()), all: false }),
        _ => Step::Say(wording::not_cancelled(&named)),
    }
}

/// Whether each telling word of `name` is in `text`, give or take its ending.
fn mentions(text: &str, name: &str) -> bool {
    let stem =
        |word: &str| ["ing", "s", "e"].iter().fold(word, |word, end| word.strip_suffix(end).unwrap_or(word)).to_owned();
    let stems: Vec<_> = router::words(text).split(' ').map(stem).collect();
    let is_telling = |word: &&str| !["", "the", "a", "an", "my", "that"].contains(word);
    router::words(name).split(' ').filter(is_telling).all(|word| stems.contains(&stem(word)))
}
