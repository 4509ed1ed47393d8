//! What the catalog declares about one agent. No field has a default, so nothing can be left undeclared.

/// One kind of agent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Profile {
    /// The value of `AGENT_PROTOCOL`.
    pub id: &'static str,
    pub label: &'static str,
    /// The command, looked up on `PATH`, and its arguments. Empty when the user names them.
    pub command: &'static [&'static str],
    /// Variables that name another program to run.
    pub program_variables: &'static [&'static str],
    pub workspace_variables: &'static [&'static str],
    /// The command that installs it. The gateway only ever prints it.
    pub install: Option<&'static str>,
    /// The command that signs in or chooses a model provider.
    pub login: Option<&'static str>,
    /// The variables that it is given. A name that ends in `_` stands for all that begin with it.
    pub credentials: &'static [&'static str],
    /// Variables that it is given unless the user has set them.
    pub presets: &'static [(&'static str, &'static str)],
    pub model: ModelBy,
    pub ask: AskBy,
    pub full: Option<Full>,
    /// None if it does not use a client's MCP servers, and so cannot delegate.
    pub tools: Option<Tools>,
    pub cancel: Cancel,
}

/// How the user's choice of model is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelBy {
    /// Chosen in each session, from those that the agent offers.
    Session,
    /// This option on the command line.
    Argument(&'static str),
    /// `model` in `CODEX_CONFIG`.
    CodexConfig,
}

/// How the agent is made to ask in the `ask` mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AskBy {
    /// These session modes ask, or are stricter. A session in any other is put into the first.
    Modes(&'static [&'static str]),
    /// Rules laid over the user's own; see [`opencode`](super::opencode).
    OpenCodeRules,
    /// It may ask, but the gateway cannot make it.
    Nothing,
    /// It has no way to ask.
    Never,
}

/// What `full` does besides approving each request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Full {
    pub arguments: &'static [&'static str],
    pub variables: &'static [(&'static str, &'static str)],
    pub mode: Option<&'static str>,
}

/// How the agent treats the gateway's MCP server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tools {
    pub rules: RulesIn,
    pub proof: Proof,
    pub reach: Reach,
}

/// Where the coordination rules must be for the model to see them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RulesIn {
    McpInstructions,
    EachPrompt,
}

/// The part of a tool call that the model cannot choose, and that therefore shows which tool is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    /// The title of the first `tool_call` update is `SERVER_TOOL`.
    FirstTitle,
    /// This JSON pointer into `_meta` leads to `mcp__SERVER__TOOL`.
    MetaName(&'static str),
    /// `_meta["gemini-cli"].mcp` names the server and the tool.
    GeminiMeta,
    /// The request has `_meta.is_mcp_tool_approval`, and the call's `rawInput` names the server and the tool.
    CodexApproval,
    /// None is known, so the user is asked.
    Unknown,
}

/// Which sessions can call an MCP server that one session was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    ThatSession,
    /// All in the same folder, so the credential does not show who calls.
    SameDirectory,
}

/// What `session/cancel` does to a shell command that is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cancel {
    EndsCommands,
    /// Only the end of the agent's process stops it.
    LeavesCommands,
}

/// Whether `name` is `listed`, or in the namespace that it stands for.
pub(super) fn covers(listed: &str, name: &str) -> bool {
    if listed.ends_with('_') { name.starts_with(listed) } else { name == listed }
}

/// Whether `listed` would pass on any of the gateway's own settings.
pub(super) fn reaches_gateway(listed: &str) -> bool {
    ["QWEN_AUDIO_", "QWAUDIO_", "SPEECH_TO_SPEECH_", "S2S_"]
        .iter()
        .any(|own| covers(own, listed) || covers(listed, own))
}

impl Profile {
    /// The first way in which the declarations contradict each other.
    pub fn contradiction(&self) -> Option<&'static str> {
        let needs_proof = self.tools.is_some_and(|tools| tools.reach == Reach::SameDirectory);
        let has_proof = self.tools.is_some_and(|tools| tools.proof != Proof::Unknown);
        let is_named = !self.command.is_empty();
        [
            (is_named && (self.install.is_none() || self.login.is_none()), "does not say how to install and sign in"),
            (self.program_variables.is_empty(), "has no variable for its program"),
            (self.workspace_variables.is_empty(), "has no variable for its workspace"),
            (self.ask == AskBy::Never && self.full.is_none(), "never asks, yet refuses the full mode"),
            (self.ask == AskBy::Modes(&[]), "is made to ask by a mode, yet lists none"),
            (needs_proof && !has_proof, "shares its tools between sessions, yet cannot show who calls them"),
            (self.credentials.iter().any(|listed| reaches_gateway(listed)), "would be given the gateway's settings"),
        ]
        .into_iter()
        .find_map(|(holds, problem)| holds.then_some(problem))
    }
}
