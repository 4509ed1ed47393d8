// Written by openai_types.rs.
import type { RealtimeClientEvent, RealtimeServerEvent } from 'openai/resources/realtime/realtime'

export const sent: RealtimeClientEvent[] = [
  {"event_id":"event_session","session":{"audio":{"input":{"format":{"rate":24000,"type":"audio/pcm"},"transcription":{"model":"gpt-4o-mini-transcribe"},"turn_detection":{"create_response":true,"interrupt_response":true,"type":"semantic_vad"}},"output":{"format":{"rate":24000,"type":"audio/pcm"},"voice":"marin"}},"instructions":"…","output_modalities":["audio"],"tools":[{"description":"…","name":"get_current_time","parameters":{"additionalProperties":false,"properties":{},"type":"object"},"type":"function"},{"description":"…","name":"schedule_reminder","parameters":{"additionalProperties":false,"properties":{"delay_seconds":{"description":"…","type":"integer"},"execute_at":{"description":"…","type":"string"},"recurrence":{"enum":["once","daily","weekly","weekdays"],"type":"string"},"reminder":{"description":"…","type":"string"},"type":{"description":"…","enum":["reminder","task"],"type":"string"}},"required":["reminder"],"type":"object"},"type":"function"},{"description":"…","name":"enter_sleep","parameters":{"additionalProperties":false,"properties":{},"type":"object"},"type":"function"},{"description":"…","name":"spawn_thinking","parameters":{"additionalProperties":false,"properties":{"input_refs":{"description":"…","items":{"type":"string"},"maxItems":8,"type":"array"},"objective":{"description":"…","type":"string"}},"required":["objective"],"type":"object"},"type":"function"},{"description":"…","name":"get_agent_task_status","parameters":{"additionalProperties":false,"properties":{"list_all":{"description":"…","type":"boolean"},"task_id":{"description":"…","type":"string"}},"type":"object"},"type":"function"},{"description":"…","name":"cancel_agent_task","parameters":{"additionalProperties":false,"properties":{"all":{"description":"…","type":"boolean"},"task_id":{"description":"…","type":"string"}},"type":"object"},"type":"function"},{"description":"…","name":"respond_permission","parameters":{"additionalProperties":false,"properties":{"decision":{"description":"…","enum":["once","always","reject"],"type":"string"},"evidence":{"description":"…","type":"string"},"permission_id":{"description":"…","type":"string"}},"required":["permission_id","decision"],"type":"object"},"type":"function"},{"description":"…","name":"respond_agent_input","parameters":{"additionalProperties":false,"properties":{"action":{"description":"…","enum":["accept","decline","cancel"],"type":"string"},"task_id":{"description":"…","type":"string"},"text":{"description":"…","type":"string"},"values":{"description":"…","type":"object"}},"required":["task_id","action"],"type":"object"},"type":"function"}],"type":"realtime"},"type":"session.update"},
  {"event_id":"event_item_1","item":{"content":[{"text":"…","type":"input_text"}],"id":"msg_qwenaudio_1","role":"user","type":"message"},"type":"conversation.item.create"},
  {"event_id":"event_request_1","response":{"metadata":{"qwenaudio_request":"event_request_1"},"output_modalities":["audio"]},"type":"response.create"},
  {"event_id":"event_item_3","item":{"call_id":"call_1_10","id":"fco_qwenaudio_3","output":"{\"status\":\"superseded\"}","type":"function_call_output"},"type":"conversation.item.create"},
  {"event_id":"event_request_2","response":{"instructions":"…","metadata":{"qwenaudio_request":"event_request_2"},"output_modalities":["audio"],"tool_choice":"none"},"type":"response.create"},
  {"audio_end_ms":150,"content_index":0,"event_id":"event_truncate","item_id":"item_1_17","type":"conversation.item.truncate"},
  {"event_id":"event_request_3","response":{"instructions":"…","metadata":{"qwenaudio_request":"event_request_3"},"output_modalities":["audio"]},"type":"response.create"},
  {"event_id":"event_cancel","type":"response.cancel"},
  {"audio":"AAAAAAAA","type":"input_audio_buffer.append"},
]

export const received: RealtimeServerEvent[] = [
  {"event_id":"event_1_1","session":{"type":"realtime"},"type":"session.created"},
  {"event_id":"event_1_2","session":{"type":"realtime"},"type":"session.updated"},
  {"event_id":"event_1_3","item":{"content":[{"text":"…","type":"input_text"}],"id":"msg_qwenaudio_1","role":"user","type":"message"},"type":"conversation.item.added"},
  {"event_id":"event_1_4","item":{"content":[{"text":"…","type":"input_text"}],"id":"msg_qwenaudio_1","role":"user","type":"message"},"type":"conversation.item.done"},
  {"event_id":"event_1_8","response":{"id":"resp_1_7","metadata":{"qwenaudio_request":"event_request_1"},"status":"in_progress"},"type":"response.created"},
  {"arguments":"{}","call_id":"call_1_10","event_id":"event_1_11","item_id":"item_1_9","name":"get_current_time","output_index":0,"response_id":"resp_1_7","type":"response.function_call_arguments.done"},
  {"event_id":"event_1_12","response":{"id":"resp_1_7","metadata":{"qwenaudio_request":"event_request_1"},"status":"completed"},"type":"response.done"},
  {"event_id":"event_1_13","item":{"call_id":"call_1_10","id":"fco_qwenaudio_3","output":"{\"status\":\"superseded\"}","type":"function_call_output"},"type":"conversation.item.added"},
  {"event_id":"event_1_14","item":{"call_id":"call_1_10","id":"fco_qwenaudio_3","output":"{\"status\":\"superseded\"}","type":"function_call_output"},"type":"conversation.item.done"},
  {"content_index":0,"delta":"{\"status\":\"superseded\"}","event_id":"event_1_18","item_id":"item_1_17","output_index":0,"response_id":"resp_1_15","type":"response.output_audio_transcript.delta"},
  {"content_index":0,"delta":"…","event_id":"event_1_19","item_id":"item_1_17","output_index":0,"response_id":"resp_1_15","type":"response.output_audio.delta"},
  {"content_index":0,"event_id":"event_1_20","item_id":"item_1_17","output_index":0,"response_id":"resp_1_15","transcript":"{\"status\":\"superseded\"}","type":"response.output_audio_transcript.done"},
  {"audio_start_ms":0,"event_id":"event_1_26","item_id":"item_1_24","type":"input_audio_buffer.speech_started"},
  {"error":{"code":"response_cancel_not_active","event_id":"event_cancel","message":"Conversation has no active response","type":"invalid_request_error"},"event_id":"event_1_27","type":"error"},
  {"audio_end_ms":900,"event_id":"event_1_28","item_id":"item_1_24","type":"input_audio_buffer.speech_stopped"},
  {"event_id":"event_1_29","item":{"content":[{"type":"input_audio"}],"id":"item_1_24","role":"user","type":"message"},"type":"conversation.item.added"},
  {"event_id":"event_1_30","item":{"content":[{"type":"input_audio"}],"id":"item_1_24","role":"user","type":"message"},"type":"conversation.item.done"},
  {"content_index":0,"event_id":"event_1_31","item_id":"item_1_24","transcript":"Hello.","type":"conversation.item.input_audio_transcription.completed","usage":{"seconds":1,"type":"duration"}},
]
