// Generated from the protocol crate by:
// UPDATE_WIRE_TYPES=1 cargo test -p qwenaudio-protocol --test typescript

export const OUTPUT_SAMPLE_RATE = 24000;
export const MAX_PARTS = 16;
export const MAX_TEXT_CHARS = 100000;
export const MAX_FILE_BYTES = 8388608;
export const MAX_MESSAGE_BYTES = 12582912;

export type ActionRequest = { event_id: string, name: string, arguments: JsonValue, };

export type ActionResult = { request_event_id: string, status: ActionStatus, };

export type ActionStatus = "completed" | "failed" | "unsupported";

/**
 * Something that the agent is doing. A later one with the same `id` replaces it.
 */
export type Activity = { id: string, status: Progress, } & ({ "kind": "tool", tool: string, label: string, category: Category, detail: string, } | { "kind": "plan", detail: string, completed: number, total: number, steps: Array<PlanStep>, } | { "kind": "thinking" } | { "kind": "mode", mode: string, } | { "kind": "session", title: string, });

export type ActorInfo = {
/**
 * It survives a restart.
 */
id: string, kind: string, name: string, parent: string | null, status: ActorStatus, mailbox: number, handled: number, restarts: number, uptimeMs: number,
/**
 * A short summary with no user text, secret or native id.
 */
state: string, };

export type ActorStatus = "starting" | "running" | "stuck";

export type ActorTree = {
/**
 * Parents come before their children.
 */
actors: Array<ActorInfo>, };

/**
 * Words that fit several items, none of which was removed.
 */
export type Ambiguity = { item: string, candidates: Array<string>, };

/**
 * The words that stand for a file in the message's text.
 */
export type Anchor = { value: string, };

/**
 * Something other than words that a task produced. A later one with the same `id` replaces it.
 */
export type Artifact = { id: string, name: string, mime: string, } & ({ "type": "text", text: string, } | { "type": "data", base64: string, } | { "type": "link", uri: string, });

export type BackendHealth = { enabled: boolean, ok: boolean,
/**
 * The same as `protocol`.
 */
kind: string | null, status: BackendStatus, code: HealthCode, error: string | null,
/**
 * The catalog id, such as `opencode`.
 */
protocol: string, label: string,
/**
 * Where the agent works.
 */
directory: string | null, model: string | null,
/**
 * The mode in force: `ask`, `native` or `full`.
 */
permissionMode: string,
/**
 * What the user should know about this set-up, such as that `ask` runs as `native`.
 */
notices: Array<string>, capabilities: Capabilities, };

export type BackendStatus = "not_configured" | "stopped" | "starting" | "ready" | "failed";

export type Capabilities = { permissions: boolean, inputRequests: boolean, delegation: boolean, backendUi: boolean, };

/**
 * What kind of thing a tool does.
 */
export type Category = "image" | "search" | "read" | "write" | "run";

export type ClearReason = "user_interruption" | "input_suspended";

export type ClientEvent = { "type": "connect" } & Hello | { "type": "audio.append", audio: string, } | { "type": "input.message", parts?: Array<Part>, text?: string, } | { "type": "input.parts", parts: Array<Part>, } | { "type": "interrupt" } | { "type": "playback.started", responseId: ResponseId, } | { "type": "playback.ended", responseId: ResponseId, } | { "type": "playback.cancelled", responseId: ResponseId, playedMs?: number, } | { "type": "mute" } | { "type": "unmute", takeover: boolean, } | { "type": "input.mute" } | { "type": "input.unmute", takeover: boolean, } | { "type": "input.suspend.ack" } | { "type": "sleep" } | { "type": "wake" } | { "type": "client.event.publish" } & Published | { "type": "client.action.result" } & ActionResult;

export type ConnectionState = "connecting" | "connected" | "unavailable" | "sleeping";

export type Decision = "once" | "always" | "reject";

export type Delegation = { status: TaskStatus, title: string, };

export type Delivery = "heard" | "dismissed";

export type DiscardReason = "turn_invalid";

/**
 * A document as a person edits it.
 */
export type Draft = { content: string,
/**
 * Names the text that was read, so that saving cannot undo a change made since.
 */
revision: string, };

export type Field = { name: string, label: string, kind: FieldKind, required: boolean,
/**
 * The values allowed for a `text` or `list` field; empty when any will do.
 */
choices: Array<string>,
/**
 * The least that a number, the characters of a text or the items of a list may be.
 */
min?: number,
/**
 * The most, likewise.
 */
max?: number, };

export type FieldKind = "text" | "number" | "integer" | "boolean" | "list";

export type GatewayHealth = { ok: boolean, status: string, version: string, protocolVersion: string, capabilities: Array<string>, gatewayInstanceId: string,
/**
 * RFC 3339.
 */
gatewayStartedAt: string, identityMode: string, voiceConfigured: boolean, realtimeProvider: string, realtimeLabel: string, realtimeModel: string, realtimeInputSampleRate: number, inputSuspension: Suspension, backend: BackendHealth, };

/**
 * A conversation in which the user has said "always".
 */
export type Grant = { sessionId: SessionId, grantedAt: number, expiresAt: number, };

export type HealthCode = "NOT_CONFIGURED" | "NOT_STARTED" | "STARTING" | "READY" | "STOPPED" | "NOT_INSTALLED" | "CONFIG_REQUIRED" | "AUTH_REQUIRED" | "PROTOCOL_MISMATCH" | "START_TIMEOUT" | "PROCESS_EXITED" | "START_FAILED";

export type Hello = { voiceEnabled?: boolean,
/**
 * By default `voiceEnabled`.
 */
outputEnabled?: boolean,
/**
 * By default `outputEnabled`.
 */
inputEnabled?: boolean,
/**
 * Replies and results come as text, and the voice is not claimed.
 */
textOnly?: boolean, takeover?: boolean, binaryAudio?: boolean,
/**
 * Start asleep.
 */
wakeWordOnly?: boolean,
/**
 * With `sleeping`, the client gets `client.state`, and can wake the session.
 */
clientStates?: Array<string>,
/**
 * `client.actions.` and the name of each action that the client performs.
 */
capabilities?: Array<string>,
/**
 * If given, it must be the gateway's.
 */
provider?: string, clientType?: string, clientLabel?: string, clientInstanceId?: string, timeZone?: string, locale?: string, };

/**
 * Something that was said. `GET /api/history` gives `{messages}` of these, oldest first.
 */
export type HistoryMessage = {
/**
 * The turn id of a user's message, the response id of the assistant's.
 */
id: string, role: Role, content: string, origin: Origin | null, interrupted: boolean, createdAt: number, };

export type Hold = { owner: string, reason: string, ttlMs: number, since: number, expiresAt: number, };

export type Holder = { type: string, label: string | null, instanceId: string | null, };

/**
 * A result, for the screen. `GET /api/timeline` gives `{items}` of these, oldest first.
 */
export type InlineItem = { id: string, taskId: TaskId, turnId: TurnId | null, createdAt: number, title: string, format: string, content: string, };

export type InputAction = "accept" | "decline" | "cancel";

export type InputAnswer = { action: InputAction, text?: string, values?: { [key in string]?: JsonValue }, };

/**
 * A request for information that the agent needs in order to go on.
 */
export type InputRequest = {
/**
 * `ask_` and 32 hex digits, made by the adapter.
 */
id: QuestionId, taskId: TaskId, status: QuestionStatus, prompt: string, } & ({ "mode": "text" } | { "mode": "form", fields: Array<Field>, } | { "mode": "url", url: string, });

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]?: JsonValue } | null;

export type ListSummary = { list: string, count: number, updated_at: number, };

export type Mark = { stage: Stage,
/**
 * Since the turn began.
 */
afterMs: number, };

/**
 * The body of `POST /api/reminders`.
 */
export type NewReminder = { reminder: string,
/**
 * ISO 8601. Without an offset, it is a time in `timeZone`.
 */
executeAt: string,
/**
 * An IANA name.
 */
timeZone: string, type: Timed, recurrence: Recurrence, };

/**
 * Each `list` is the name of the list that was matched.
 */
export type NotesOutput = { "status": "ok", lists: Array<ListSummary>, } | { "status": "ok", list: string, items: Array<string>, } | { "status": "ok", list: string, added: Array<string>, duplicates: Array<string>, } | { "status": "ok", list: string, removed: Array<string>, not_found: Array<string>, ambiguous: Array<Ambiguity>, } | { "status": "ok", list: string, removed: number, } | { "status": "ok", list: string, } | { "status": "ambiguous", candidates: Array<string>, } | { "status": "not_found", candidates: Array<string>, };

export type NotificationStatus = "none" | "pending" | "delivering" | "delivered" | "unheard";

export type Operation = { title: string, description: string | null, command: string | null, paths: Array<string>, };

/**
 * Why the assistant speaks: to answer, after a tool, with a result, with a question, or of progress.
 */
export type Origin = "model" | "agent" | "announcement" | "permission" | "progress";

/**
 * A person. Owners share nothing.
 */
export type OwnerId = string;

/**
 * Whether this client holds the voice, another does, or none.
 */
export type Ownership = "active" | "busy" | "available";

/**
 * A piece of a message, as a client sends it.
 */
export type Part = { "type": "text", text: string, } | { "type": "file", mime: string,
/**
 * http(s), or a base64 `data:` address of the same type.
 */
url: string, filename?: string, source?: Source, };

/**
 * A request to perform one operation. All its text is bounded and has secrets masked.
 */
export type Permission = {
/**
 * `auth_` and 32 hex digits, made by the adapter: never the agent's own id.
 */
id: QuestionId, workId: TaskId, status: QuestionStatus, category: Category,
/**
 * One line with the real command or path, never only the agent's description of it.
 */
summary: string, operation: Operation, };

/**
 * The body of `POST /api/permissions/:id`.
 */
export type PermissionAnswer = { decision: Decision, };

export type PlanStep = { text: string, status: Progress, };

export type Progress = "pending" | "running" | "completed" | "failed";

export type PublishResult = { request_event_id: string | null, name: string, accepted: boolean, duplicate: boolean, error: Rejection | null, };

export type Published = {
/**
 * An event that is sent again with the same id has no second effect.
 */
event_id?: string, name: string, data?: JsonValue, };

/**
 * A permission request or an input request.
 */
export type QuestionId = string;

export type QuestionStatus = "pending" | "approved" | "denied" | "cancelled";

/**
 * A recurring time is a time on the user's clock, whatever daylight saving does.
 */
export type Recurrence = "once" | "daily" | "weekly" | "weekdays";

export type Rejection = {
/**
 * `client_event_unsupported` or `client_event_invalid`.
 */
code: string, message: string, };

export type ReplyContext = { responseId: ResponseId, origin: Origin,
/**
 * The turn that it answers, if any.
 */
turnId: TurnId | null, turnGeneration: number,
/**
 * The first of `taskIds`.
 */
taskId: TaskId | null, taskIds: Array<TaskId>, };

/**
 * The voice provider's name for one of its responses.
 */
export type ResponseId = string;

export type Role = "user" | "assistant";

export type Schedule = { "type": "at", at: number, recurrence: Recurrence, };

export type ServerEvent = { "type": "voice.state", state: VoiceState, turnId: TurnId | null, origin: Origin | null, } | { "type": "voice.ownership", state: Ownership, holder: Holder | null, } | { "type": "voice.deactivated", holder: Holder, } | { "type": "voice.connection", state: ConnectionState, provider: string, message: string | null, } | { "type": "voice.ready", inputSampleRate: number, provider: string, providerLabel: string, } | { "type": "turn.started", turnId: TurnId, } | { "type": "transcript.delta" } & Transcript | { "type": "transcript.final" } & Transcript | { "type": "transcript.discard", role: Role, turnId: TurnId, reason: DiscardReason | null, } | { "type": "response.started" } & ReplyContext | { "type": "response.interrupted" } & ReplyContext | { "type": "audio.delta", audio: string, sampleRate: number, responseId: ResponseId, turnId: TurnId | null, } | { "type": "audio.done", responseId: ResponseId, turnId: TurnId | null, } | { "type": "playback.clear", reason: ClearReason | null, } | { "type": "voice.sleep", state: SleepState, wakeWord: string | null, message: string | null, } | { "type": "client.state", state: SleepState, } | { "type": "input.suspend", owner: string, reason: string, expiresAt: number, } | { "type": "input.resume" } | { "type": "client.event.publish.result" } & PublishResult | { "type": "client.action.request" } & ActionRequest | { "type": "timeline.inline", item: InlineItem, } | { "type": "grants.changed", grants: Array<Grant>, } | { "type": "error", message: string, } | TaskEvent;

/**
 * One of an owner's conversations, named by the client.
 */
export type SessionId = string;

export type SleepState = "sleeping" | "detected" | "awake";

export type Source = { text?: Anchor, };

export type Stage = "started" | "processing" | "transcribed" | "response_started" | "tool_called" | "first_audio" | "playing";

export type Suspension = { suspended: boolean, holders: Array<Hold>,
/**
 * Of the oldest hold.
 */
owner: string | null, reason: string | null,
/**
 * Of the hold that lasts longest.
 */
expiresAt: number | null, };

export type Task = { id: TaskId,
/**
 * The same as `id`.
 */
workId: TaskId, kind: TaskKind, status: TaskStatus, workState: WorkState, objective: string, ownerId: OwnerId, sessionId: SessionId, turnId: TurnId | null,
/**
 * The task of which this one is a retry.
 */
parentWorkId: TaskId | null,
/**
 * When a reminder or scheduled task is, or was, due.
 */
schedule: Schedule | null,
/**
 * The first occurrence of a recurring one.
 */
seriesId: TaskId | null, createdAt: number, startedAt: number | null, completedAt: number | null, elapsedMs: number,
/**
 * The end of what the agent has written so far; `null` once the task has ended.
 */
message: string | null,
/**
 * Markdown.
 */
result: string | null, error: string | null, artifacts: Array<Artifact>,
/**
 * The latest 20, oldest first.
 */
activity: Array<Activity>, delegation: Delegation | null,
/**
 * The oldest pending permission request.
 */
authorization: Permission | null,
/**
 * The oldest pending input request.
 */
inputRequest: InputRequest | null, notificationStatus: NotificationStatus,
/**
 * How a `delivered` result was delivered.
 */
notificationOutcome: Delivery | null, notificationDeliveredAt: number | null, };

export type TaskChange = "task.snapshot" | "task.accepted" | "task.scheduled" | "task.running" | "task.progress" | "task.delegated" | "task.finalizing" | "task.cancelling" | "task.completed" | "task.failed" | "task.cancelled" | "task.permission.requested" | "task.permission.resolved" | "task.input.requested" | "task.input.resolved" | "task.notification.delivered" | "task.notification.unheard";

export type TaskEvent = { type: TaskChange, task: Task,
/**
 * The request that `task.permission.resolved` is about.
 */
permission?: Permission,
/**
 * The request that `task.input.resolved` is about.
 */
inputRequest?: InputRequest, };

export type TaskId = string;

export type TaskKind = "work" | "reminder" | "scheduled_task" | "tool_call";

export type TaskStatus = "scheduled" | "queued" | "running" | "delegated" | "finalizing" | "cancelling" | "completed" | "failed" | "cancelled";

/**
 * What happens when a time comes.
 */
export type Timed = "reminder" | "task";

/**
 * A user's delta has `replace` and all the words so far; the assistant's deltas add up. A final is whole.
 */
export type Transcript = { "role": "user", content: string, turnId: TurnId, replace: boolean, } | { "role": "assistant", content: string, responseId: ResponseId, origin: Origin,
/**
 * The turn that it answers, if any.
 */
turnId: TurnId | null, turnGeneration: number,
/**
 * The first of `taskIds`.
 */
taskId: TaskId | null, taskIds: Array<TaskId>, };

/**
 * One thing that the user said or typed.
 */
export type TurnId = string;

/**
 * When a turn first reached each stage, by the gateway's clock. The route gives `{turns}` of these, oldest first.
 */
export type TurnTiming = { turnId: TurnId, startedAt: number,
/**
 * In the order in which they were reached.
 */
marks: Array<Mark>, };

export type VoiceState = "idle" | "listening" | "processing" | "speaking";

/**
 * A status as a user sees it: where a task stands in the queue is not their concern.
 */
export type WorkState = "scheduled" | "active" | "completed" | "failed" | "cancelled";
