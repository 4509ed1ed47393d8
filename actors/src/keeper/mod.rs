//! The `keeper` actor: the one writer of an owner's notes and memory.
//!
//! It holds neither between messages. Each change starts from the store or the file, so a restart loses nothing and
//! an edit by hand is always seen.

mod intent;
mod markdown;
mod notebook;
mod ports;
mod review;
mod secrets;

use std::time::Duration;

pub use ports::{AuditEntry, Documents, Finding, TextModel};
use qwenaudio_config::prompt;
use qwenaudio_protocol::{
    Millis,
    ids::{OwnerId, SessionId},
    memory::{Document, Draft, MemoryCall, MemoryOutput, Page, Scope},
    notes::{NotesCall, NotesOutput},
    tools::{ErrorCode, ToolError},
};
pub(crate) use review::Sign;

use self::{
    markdown::Edit,
    notebook::Notebook,
    review::{Agenda, Proposal, Reviewed, Transcript},
};
use crate::{
    gateway::Services,
    lane::{self, Outcome},
    permission::Testimony,
    records::Said,
    store::{Durability, StoreError, Write},
    supervision::{Addr, Behavior, Context, Fault, Kind, Reply},
};

const PERSONA_CHARS: usize = 4000;
/// How often a change is made again because the file was saved meanwhile.
const WRITE_ATTEMPTS: usize = 3;
const REVIEW_TIMEOUT: Duration = Duration::from_secs(60);

/// Who vouches for a call.
pub(crate) enum Warrant {
    /// The user, through a page or a script.
    Direct,
    /// The voice model, in answer to this turn.
    Relayed(Testimony),
}

pub(crate) enum Msg {
    Notes(NotesCall, Warrant, Outcome<NotesOutput>),
    Memory(MemoryCall, Outcome<MemoryOutput>),
    /// Gives the document, after saving the draft if there is one.
    Draft(Document, Option<Draft>, Outcome<Draft>),
    Conversation(SessionId, Sign),
    Reviewed(SessionId, Transcript, Result<String, String>),
    /// Passed on to the lane, unless a review is still to come.
    IsIdle(Addr<lane::Msg>, Reply<bool>),
}

pub(crate) struct Keeper {
    owner: OwnerId,
    services: Services,
    agenda: Agenda,
    is_reviewing: bool,
}

fn unavailable(problem: String) -> ToolError {
    ToolError::new(ErrorCode::Unavailable, problem)
}

async fn page(files: &dyn Documents, owner: &OwnerId, document: Document) -> Result<Option<Page>, String> {
    let content = markdown::shown(&files.read(owner, document).await?, document.max_chars());
    Ok(content.map(|content| Page { document, content }))
}

/// The persona and the owner's documents, for a new connection. One that cannot be read is done without.
pub(crate) async fn recall(files: &dyn Documents, owner: &OwnerId) -> (Option<String>, Vec<Page>) {
    let warn = |problem: &String| tracing::warn!(problem, "the voice model is not shown a document");
    let persona = files.persona().await.inspect_err(warn).ok();
    let mut pages = Vec::new();
    for document in Document::ALL {
        pages.extend(page(files, owner, document).await.inspect_err(warn).ok().flatten());
    }
    (persona.and_then(|text| markdown::shown(&text, PERSONA_CHARS)), pages)
}

impl Keeper {
    pub fn new(owner: OwnerId, services: Services) -> Self {
        Self { owner, services, agenda: Agenda::default(), is_reviewing: false }
    }

    async fn notes(&self, call: &NotesCall, warrant: &Warrant, now: Millis) -> Result<NotesOutput, ToolError> {
        let (store, path) = (&self.services.store, [self.owner.as_str()]);
        let before = store.get::<Notebook>(&path).await?.unwrap_or_default();
        let (after, output) = before.after(call, warrant, now)?;
        if after != before {
            store.commit(vec![Write::put(&path, after)], Durability::Synced).await?;
        }
        Ok(output)
    }

    async fn pages(&self, only: Option<Document>) -> Result<Vec<Page>, ToolError> {
        let mut pages = Vec::new();
        for document in Document::ALL.into_iter().filter(|document| only.is_none_or(|only| only == *document)) {
            pages.extend(page(&*self.services.documents, &self.owner, document).await.map_err(unavailable)?);
        }
        Ok(pages)
    }

    async fn memory(&self, call: &MemoryCall) -> Result<MemoryOutput, ToolError> {
        match Edit::of(call)? {
            Some((document, edit)) => self.edit(document, &edit).await,
            None => Ok(MemoryOutput::Read { documents: self.pages(call.document.and_then(Scope::only)).await? }),
        }
    }

    async fn edit(&self, document: Document, edit: &Edit) -> Result<MemoryOutput, ToolError> {
        let files = &self.services.documents;
        for _ in 0..WRITE_ATTEMPTS {
            let before = files.read(&self.owner, document).await.map_err(unavailable)?;
            let after = edit.apply(document, &before)?;
            if after == before {
                return Ok(MemoryOutput::Unchanged { document });
            }
            if files.swap(&self.owner, document, &before, &after).await.map_err(unavailable)? {
                return Ok(MemoryOutput::Updated { document });
            }
        }
        let message = format!("Something else keeps changing {}. Try again in a moment.", document.file_name());
        Err(ToolError::new(ErrorCode::StaleDocument, message))
    }

    async fn draft(&self, document: Document, saved: Option<Draft>) -> Result<Draft, ToolError> {
        if let Some(Draft { content, revision }) = saved {
            self.edit(document, &Edit::Rewrite { content, revision }).await?;
        }
        let content = self.services.documents.read(&self.owner, document).await.map_err(unavailable)?;
        Ok(Draft { revision: markdown::revision(&content), content })
    }

    async fn reviewed(&self) -> Result<Reviewed, StoreError> {
        Ok(self.services.store.get(&[self.owner.as_str()]).await?.unwrap_or_default())
    }

    async fn begin_review(&mut self, session: SessionId, ctx: &mut Context<Self>) -> Result<(), ToolError> {
        let since = self.reviewed().await?.0.get(&session).copied().unwrap_or_default();
        let said = self.services.store.load::<Said>(&[self.owner.as_str(), session.as_str()]).await?;
        let Some((model, transcript)) = self.services.extractor.clone().zip(Transcript::since(since, said)) else {
            return Ok(());
        };
        let input = transcript.input(&self.pages(None).await?);
        self.is_reviewing = true;
        ctx.spawn(async move {
            let answer = tokio::time::timeout(REVIEW_TIMEOUT, model.complete(prompt::EXTRACTOR, &input)).await;
            let late = |_| Err("The model did not answer in time. Check QWEN_AUDIO_MEMORY_BASE_URL.".into());
            Some(Msg::Reviewed(session, transcript, answer.unwrap_or_else(late)))
        });
        Ok(())
    }

    /// A review that fails leaves no mark, so the conversation's next end covers the same words.
    async fn end_review(&self, session: SessionId, transcript: Transcript, answer: &str) -> Result<(), ToolError> {
        for proposal in review::proposals(answer).map_err(unavailable)? {
            self.audit(self.consider(proposal, &transcript).await?).await;
        }
        let mut reviewed = self.reviewed().await?;
        // A mark is needed for as long as its conversation is stored.
        let paths = self.services.store.paths::<Said>(&[self.owner.as_str()]).await?;
        reviewed.0.retain(|kept, _| paths.iter().any(|path| path.get(1).is_some_and(|it| it == kept.as_str())));
        reviewed.0.insert(session, transcript.until());
        Ok(self.services.store.commit(vec![Write::put(&[self.owner.as_str()], reviewed)], Durability::Written).await?)
    }

    async fn consider(&self, proposal: Proposal, transcript: &Transcript) -> Result<Finding, ToolError> {
        let document = proposal.document;
        let edit = match transcript.weigh(&proposal) {
            Ok(edit) => edit,
            Err(reason) => return Ok(Finding::Rejected { document, reason: reason.into() }),
        };
        Ok(match self.edit(document, &edit).await {
            Ok(MemoryOutput::Unchanged { .. }) => Finding::Unchanged { document },
            Ok(_) => Finding::Applied { document, content: proposal.content, replaced: proposal.old_text },
            Err(error) if error.error_code == ErrorCode::Unavailable => return Err(error),
            Err(error) => Finding::Rejected { document, reason: error.user_message },
        })
    }

    async fn audit(&self, finding: Finding) {
        let entry = AuditEntry { at: self.services.clock.now(), owner: self.owner.clone(), finding };
        if let Err(problem) = self.services.documents.audit(entry).await {
            tracing::warn!(problem, "the memory audit was not written");
        }
    }

    async fn report(&self, review: Result<(), ToolError>) {
        if let Err(ToolError { user_message: reason, .. }) = review {
            tracing::warn!(reason, "a conversation was not reviewed for memory");
            self.audit(Finding::Failed { reason }).await;
        }
    }
}

impl Behavior for Keeper {
    type Msg = Msg;
    const KIND: Kind = Kind::Keeper;

    async fn handle(&mut self, msg: Msg, ctx: &mut Context<Self>) -> Result<(), Fault> {
        match msg {
            Msg::Notes(call, warrant, reply) => drop(reply.send(self.notes(&call, &warrant, ctx.now()).await)),
            Msg::Memory(call, reply) => drop(reply.send(self.memory(&call).await)),
            Msg::Draft(document, saved, reply) => drop(reply.send(self.draft(document, saved).await)),
            Msg::Conversation(_, _) if self.services.extractor.is_none() => {}
            Msg::Conversation(session, sign) => self.agenda.note(session, sign, ctx.now()),
            Msg::Reviewed(session, transcript, answer) => {
                self.is_reviewing = false;
                let review = async { self.end_review(session, transcript, &answer.map_err(unavailable)?).await };
                self.report(review.await).await;
            }
            Msg::IsIdle(_, reply) if self.is_reviewing || self.agenda.deadline().is_some() => drop(reply.send(false)),
            Msg::IsIdle(lane, reply) => lane.send(lane::Msg::IsIdle(reply)),
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Millis> {
        self.agenda.deadline().filter(|_| !self.is_reviewing)
    }

    async fn timeout(&mut self, ctx: &mut Context<Self>) -> Result<(), Fault> {
        if let Some(session) = self.agenda.take_due(ctx.now()) {
            let begun = self.begin_review(session, ctx).await;
            self.report(begun).await;
        }
        Ok(())
    }

    fn summary(&self) -> String {
        if self.is_reviewing { "reviewing a conversation" } else { "ready" }.into()
    }
}
