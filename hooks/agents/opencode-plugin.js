// Adds wfm's MCP server to OpenCode, and passes its events to `wfm hook opencode` in the form of
// Claude Code's hooks. Where wfm is not installed or fails, nothing is blocked.
import { execFile } from "node:child_process"

const HOOK = @HOOK@
const SERVER = @SERVER@
const SECONDS = @SECONDS@

export const Wfm = async ({ client, directory }) => {
  const sessions = new Map()
  let isClosing = false

  // A subagent has a session of its own, whose prompts are not a person's.
  const open = async (id) => {
    if (!sessions.has(id)) {
      const found = await client.session.get({ path: { id } }).catch(() => ({}))
      const isMain = found.data && !found.data.parentID
      const names = { session_id: found.data?.parentID ?? id, agent_id: isMain ? undefined : id }
      if (!sessions.has(id)) sessions.set(id, { names, isMain })
    }
    return sessions.get(id)
  }

  const send = (session, name, fields) =>
    new Promise((resolve) => {
      const options = { cwd: directory, timeout: 1000 * SECONDS[name] }
      const { stdin } = execFile("sh", ["-c", HOOK], options, (_, stdout) => resolve(stdout))
      const { names, tokens, window } = session
      const event = { hook_event_name: name, cwd: directory, ...names, tokens, window, ...fields }
      stdin.on("error", () => {}).end(JSON.stringify(event))
    })
      .then(JSON.parse)
      .then((answer) => ({ ...answer, ...answer.hookSpecificOutput }))
      .catch(() => ({}))

  const toolCall = ({ tool, callID }, args) => ({
    tool_name: tool,
    tool_use_id: callID,
    tool_input: args,
  })

  const stop = async (id, session) => {
    const { agent, model, variant, wasBlocked, hasFailed } = session
    session.isWorking = false
    const { reason } = await send(session, "Stop", { stop_hook_active: wasBlocked || hasFailed })
    if (!reason || session.isWorking || isClosing) return
    session.wasBlocked = true
    const parts = [{ type: "text", text: reason, synthetic: true }]
    await client.session.promptAsync({ path: { id }, body: { agent, model, variant, parts } })
  }

  return {
    config: async (config) => {
      config.mcp = { wfm: SERVER, ...config.mcp }
      // It runs the commands in a report. The last rule wins, so the user's own still decide.
      config.permission = { wfm_implement: "ask", ...config.permission }
    },

    "chat.message": async ({ sessionID, variant }, { message, parts }) => {
      const session = await open(sessionID)
      const { id, agent, model } = message
      Object.assign(session, { agent, model, variant, isWorking: true, hasFailed: false })
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (!typed.length) return
      const answers = []
      if (session.isMain && !session.hasStarted) {
        session.hasStarted = true
        answers.push(await send(session, "SessionStart", { prompt_id: id }))
      }
      session.wasBlocked = false
      const prompt = typed.map((part) => part.text).join("\n")
      answers.push(await send(session, "UserPromptSubmit", { prompt, prompt_id: id }))
      const text = answers.flatMap((answer) => answer.additionalContext ?? []).join("\n\n")
      const place = { id: `${parts.at(-1).id}wfm`, sessionID, messageID: id }
      if (text) parts.push({ ...place, type: "text", text, synthetic: true })
    },

    "chat.params": async ({ sessionID, agent, model }) => {
      const session = await open(sessionID)
      if (agent === session.agent) session.window = model.limit?.context
    },

    "tool.execute.before": async (call, { args }) => {
      const answer = await send(await open(call.sessionID), "PreToolUse", toolCall(call, args))
      if (answer.permissionDecision === "deny") throw new Error(answer.permissionDecisionReason)
    },

    "tool.execute.after": async (call, result) => {
      if (!result) return
      const tool_response = { exit_code: result.metadata?.exit, output: result.output }
      const fields = { ...toolCall(call, call.args), tool_response }
      const answer = await send(await open(call.sessionID), "PostToolUse", fields)
      const text = answer.additionalContext
      // The result of an MCP tool is still in that protocol's form.
      if (text && Array.isArray(result.content)) result.content.push({ type: "text", text })
      else if (text) result.output += `\n\n${text}`
    },

    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID ?? properties?.info?.sessionID
      const session = sessions.get(id)
      if (!session) return
      if (type === "message.updated") {
        const { tokens, summary } = properties.info
        const used = tokens?.input + tokens?.cache?.read + tokens?.cache?.write
        if (used && !summary) session.tokens = used
      } else if (type === "session.error") {
        session.hasFailed = true // Also when the person interrupts it.
      } else if (type === "session.compacted") {
        await send(session, "PostCompact", { timestamp: new Date().toISOString() })
      } else if (type === "session.idle" && session.isMain && session.isWorking) {
        await stop(id, session).catch(() => {})
      }
    },

    dispose: async () => {
      isClosing = true
      for (const session of sessions.values()) {
        if (session.hasStarted) await send(session, "SessionEnd")
      }
    },
  }
}
