// The conversation lives in this page alone. Text from outside is only ever set as text.
const byId = id => document.getElementById(id)
const [transcript, composer, setup] = ['transcript', 'composer', 'setup'].map(byId)
const welcome = transcript.firstElementChild
const tones = { ok: 'good', denied: 'bad', error: 'bad' }
let messages = [], sent = [], running

const invisible = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]/gu
const visible = text => text.replace(invisible, c => {
  const code = c.codePointAt(0), wide = code > 0xffff
  return (wide ? '\\U' : '\\u') + code.toString(16).padStart(wide ? 8 : 4, '0')
})

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className })
  node.append(...children.map(child => typeof child === 'string' ? visible(child) : child))
  return node
}

function show(node) {
  welcome.remove()
  transcript.append(node)
  transcript.scrollTop = transcript.scrollHeight
  return node
}

const button = (className, label, onclick) => Object.assign(element('button', className, label), { type: 'button', onclick })
const link = (href, label) => Object.assign(element('a', '', label), { href, target: '_blank' })

// request returns the body to send. With a stand-in, a typed token is left out of it.
function request(history, standIn) {
  const form = new FormData(setup), typed = name => form.get(name)?.trim() || undefined
  const servers = [...setup.querySelectorAll('[name=server]:checked')].map(({ value, dataset }) =>
    ({ name: value, url: dataset.url || undefined, vault_secret: dataset.secret || undefined }))
  if (typed('name') || typed('url')) {
    servers.push({ name: typed('name') ?? 'server', url: typed('url'), vault_secret: typed('vault'), authorization_token: typed('token') && (standIn ?? typed('token')) })
  }
  const tools = servers.length ? { mcp_servers: servers, mcp_include_results: true } : {}
  return { model: typed('model') ?? typed('other'), ...tools, stream: true, messages: history }
}

async function* chunks(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader()
  for (let pending = ''; ;) {
    const { value, done } = await reader.read()
    if (done) throw new Error('The reply broke off. Look under Activity to see which tools ran.')
    const lines = (pending + value).split('\n')
    pending = lines.pop()
    for (const line of lines.filter(line => line.startsWith('data: '))) {
      if (line === 'data: [DONE]') return
      yield JSON.parse(line.slice('data: '.length))
    }
  }
}

function showCall(call) {
  const summary = element('summary', '', element('code', '', `${call.server}.${call.tool}`), ' ',
    element('span', `badge ${tones[call.status] ?? 'warn'}`, call.status), ' ', element('small', '', [`${call.duration_ms} ms`, ...call.reason_codes ?? []].join(' · ')))
  show(element('details', 'call', summary, element('pre', '', call.arguments ?? ''), element('pre', '', call.result ?? ''), link(`activity/${encodeURIComponent(call.id)}`, 'How it was decided')))
}

// hear shows a reply as it arrives, and returns it as a message.
async function hear(body) {
  const message = { role: 'assistant', content: '' }
  let paragraph
  for await (const chunk of chunks(body)) {
    if (chunk.error) throw new Error(chunk.error.message)
    if (chunk.server_tool_call) {
      showCall(chunk.server_tool_call)
      paragraph = null
    }
    for (const warning of chunk.warnings ?? []) show(element('p', 'note warn', warning.message))
    const { content, tool_calls, server_tool_calls } = chunk.choices?.[0]?.delta ?? {}
    if (content) {
      message.content += content
      paragraph ??= show(element('p', 'said'))
      paragraph.append(paragraph.firstChild ? content : content.trimStart())
      transcript.scrollTop = transcript.scrollHeight
    }
    if (tool_calls) message.tool_calls = [...message.tool_calls ?? [], ...tool_calls.map(({ index, ...call }) => call)]
    if (server_tool_calls) message.server_tool_calls = server_tool_calls
  }
  return message
}

// ask shows a call that waits, and resolves to the answer. Its arguments stay the text that they are.
function ask({ id, mcp_approval: call }) {
  return new Promise(resolve => {
    const reviewer = call.approver === 'reviewer'
    const answer = approve => () => {
      buttons.replaceWith(element('small', '', approve ? 'You said yes.' : 'You declined.'))
      resolve({ role: 'tool', tool_call_id: id, content: JSON.stringify({ approve }) })
    }
    const buttons = element('div', 'buttons', button('primary', reviewer ? 'Continue' : 'Approve', answer(true)), button('', 'Decline', answer(false)))
    const heading = element('p', '', element('b', '', reviewer ? 'Needs a reviewer: ' : 'Needs your approval: '), element('code', '', `${call.server}.${call.tool}`))
    if (reviewer) heading.append('. Send another reviewer ', link(`approvals/${encodeURIComponent(call.approval_id)}`, 'this approval'), ', and continue once they have decided.')
    // Where data may leave, the question stands by the buttons, so that long arguments cannot push it out of sight.
    const flow = call.question ? [element('p', '', element('b', '', call.question.text))] : []
    // The focus goes to the question. On its button, a key that was meant for the next message would say yes.
    const question = Object.assign(element('div', 'note warn stack tight', heading, element('pre', '', call.arguments), ...flow, buttons), { tabIndex: -1 })
    show(question).focus()
  })
}

async function exchange(history, signal) {
  const waiting = show(element('p', 'soft thinking', 'Working…'))
  try {
    const reply = await fetch('playground/chat', { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(request(history)), signal })
    if (!reply.ok) throw new Error((await reply.json()).error?.message ?? `The gateway answered ${reply.status}.`)
    return await hear(reply.body)
  } finally {
    waiting.remove()
  }
}

// turn runs until the model has answered. A turn that fails is not kept in the history.
async function turn(text, signal) {
  let history = sent = [...messages, { role: 'user', content: text }]
  for (; ;) {
    const message = await exchange(history, signal)
    history = [...history, message]
    if (!message.tool_calls?.length) return history
    history.push(...await Promise.all(message.tool_calls.map(ask)))
  }
}

function setBusy(busy) {
  composer.querySelector('button').disabled = setup.inert = busy
  if (!busy) composer.message.focus()
}

composer.addEventListener('submit', async event => {
  event.preventDefault()
  if (setup.inert || !setup.reportValidity()) return
  const text = composer.message.value, { signal } = running = new AbortController()
  composer.reset()
  show(element('p', 'said user', text))
  setBusy(true)
  try {
    messages = await turn(text, signal)
  } catch (error) {
    if (signal.aborted) return
    show(element('p', 'note bad', error.message))
    composer.message.value ||= text
  }
  setBusy(false)
})

composer.message.addEventListener('keydown', event => {
  if (event.key === 'Enter' && !event.shiftKey && !event.isComposing) {
    event.preventDefault()
    composer.requestSubmit()
  }
})

setup.addEventListener('submit', event => event.preventDefault())

byId('restart').addEventListener('click', () => {
  running?.abort()
  messages = sent = []
  transcript.replaceChildren(welcome)
  setBusy(false)
})

// The request is the one being typed, or else the one that began the last turn. Only this key could answer its pauses.
byId('show-curl').addEventListener('click', () => {
  const draft = composer.message.value.trim(), standIn = crypto.getRandomValues(new Uint32Array(4)).join('-')
  const history = draft || !sent.length ? [...messages, { role: 'user', content: draft || 'Hello.' }] : sent
  const quoted = text => `'${text.replaceAll("'", `'\\''`)}'`
  const unit = c => '\\u' + c.charCodeAt(0).toString(16).padStart(4, '0')
  const body = JSON.stringify(request(history, standIn), null, 2).replace(invisible, c => c.split('').map(unit).join(''))
  byId('curl').textContent = `curl -sSN ${quoted(byId('playground').dataset.chat)} \\\n` +
    `  -H "Authorization: Bearer $TOOLGATE_API_KEY" \\\n  -H 'Content-Type: application/json' \\\n  -d ${quoted(body).replace(standIn, () => `'"$MCP_TOKEN"'`)}`
})

composer.dataset.ready = ''
