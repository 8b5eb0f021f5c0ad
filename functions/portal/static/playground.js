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
  const entries = servers.map(server => ({ ...server, elicitation: ['form', 'url'] }))
  const tools = servers.length ? { mcp_servers: entries, mcp_include_results: true } : {}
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

const create = (tag, properties, ...children) => Object.assign(element(tag, '', ...children), properties)
const inputTypes = new Map([['email', 'email'], ['uri', 'url'], ['date', 'date']])

// choicesOf returns the values that a schema offers, each with its label. It is undefined if the schema lists none.
function choicesOf(schema) {
  if (schema.type === 'boolean') return [[true, 'Yes'], [false, 'No']]
  const titled = schema.oneOf ?? schema.anyOf
  if (Array.isArray(titled)) return titled.map(choice => [choice?.const, String(choice?.title ?? choice?.const)])
  if (Array.isArray(schema.enum)) return schema.enum.map((value, i) => [value, String(schema.enumNames?.[i] ?? value)])
}

// controlFor returns the control for one property of a server's form, and a function that reads its value.
// That value is undefined if nothing was entered. No control has a name, since a name can shadow a member of its form.
function controlFor(schema, required) {
  if (schema.type === 'array') {
    const choices = choicesOf(schema.items ?? {}) ?? [], ticked = Array.isArray(schema.default) ? schema.default : []
    const boxes = choices.map(([value]) => create('input', { type: 'checkbox', checked: ticked.includes(value) }))
    const labels = boxes.map((box, i) => element('label', 'choice', box, element('span', '', choices[i][1])))
    return [create('fieldset', {}, ...labels), () => {
      const values = choices.filter((_, i) => boxes[i].checked).map(([value]) => value)
      return values.length || required ? values : undefined
    }]
  }
  const choices = choicesOf(schema)
  if (choices) {
    const options = choices.map(([value, label], i) =>
      create('option', { value: i, selected: value === schema.default }, label))
    const select = create('select', { required }, create('option', { value: '' }), ...options)
    return [select, () => choices[select.value]?.[0]]
  }
  const input = create('input', { required, value: schema.default ?? '', autocomplete: 'off' })
  if (schema.type !== 'number' && schema.type !== 'integer') {
    input.type = inputTypes.get(schema.format) ?? 'text'
    if (schema.format === 'date-time') input.placeholder = '2030-01-31T09:00:00Z'
    return [input, () => input.value || undefined]
  }
  // A larger number would lose digits on its way into JSON.
  const min = schema.minimum ?? Number.MIN_SAFE_INTEGER, max = schema.maximum ?? Number.MAX_SAFE_INTEGER
  Object.assign(input, { type: 'number', step: 'any', min, max })
  return [input, () => input.value ? input.valueAsNumber : undefined]
}

// fieldsFor returns the fields of a server's form, and a function that reads their content.
function fieldsFor({ properties, required }) {
  const fields = Object.entries(properties ?? {}).map(([name, given]) => {
    const schema = given ?? {}, needed = Array.isArray(required) && required.includes(name)
    const [control, read] = controlFor(schema, needed), title = String(schema.title ?? name)
    const label = element('label', '', title, ...needed ? [] : [element('i', '', 'optional')])
    const hint = schema.description ? [element('small', '', String(schema.description))] : []
    control.ariaLabel = visible(title)
    return { name, read, node: element('div', 'field', label, control, ...hint) }
  })
  return [fields.map(field => field.node), () => Object.fromEntries(fields.map(field => [field.name, field.read()]))]
}

// pageAt shows the whole address of a page that a server asks the user to open, after the host that a browser would reach.
function pageAt(url) {
  const address = Object.assign(link(url, url), { rel: 'noopener noreferrer' })
  const advice = element('p', '', 'It asks you to open a page at ', element('b', '', new URL(url).host),
    '. Open it only if you trust that site, and continue once you have finished there.')
  return [[advice, element('p', '', address)], () => undefined]
}

// askForServer shows a server's question. It returns a function that resolves to the next answer,
// and that takes the reason for which the last one was refused.
function askForServer({ id, function: { arguments: text } }) {
  const asked = JSON.parse(text), isForm = asked.mode === 'form'
  const [fields, read] = isForm ? fieldsFor(asked.requested_schema) : pageAt(asked.url)
  const heading = element('p', '', element('b', '', 'A question from the server '), element('code', '', asked.server),
    ', during its call of ', element('code', '', asked.tool))
  // The server is named again by the buttons, so that a long form cannot push its name out of sight.
  const caution = element('small', '', `Your answer goes to the server ${asked.server}. Never type a password or a key here.`)
  const body = element('div', 'stack tight', element('pre', '', asked.message), ...fields), status = element('p', '')
  const form = Object.assign(element('form', 'note info stack tight', heading, body, caution, status), { tabIndex: -1 })
  show(form)
  return (refusal = '') => new Promise(resolve => {
    const answer = (action, said, content) => {
      buttons.remove()
      body.inert = true
      status.replaceChildren(element('small', '', said))
      resolve({ role: 'tool', tool_call_id: id, content: JSON.stringify({ action, content }) })
    }
    const buttons = element('div', 'buttons', element('button', 'primary', isForm ? 'Send answer' : 'Continue'),
      button('', 'Decline', () => answer('decline', 'You declined.')),
      button('', 'Cancel', () => answer('cancel', 'You cancelled.')))
    form.onsubmit = event => {
      event.preventDefault()
      answer('accept', 'You answered.', read())
    }
    body.inert = false
    status.replaceChildren(element('span', 'error', refusal))
    form.append(buttons)
    form.focus()
  })
}

async function exchange(history, signal) {
  const waiting = show(element('p', 'soft thinking', 'Working…'))
  try {
    const reply = await fetch('playground/chat', { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(request(history)), signal })
    if (!reply.ok) {
      const { error } = await reply.json()
      throw new Error(error?.message ?? `The gateway answered ${reply.status}.`, { cause: error })
    }
    return await hear(reply.body)
  } finally {
    waiting.remove()
  }
}

// turn runs until the model has answered. A turn that fails is not kept in the history.
async function turn(text, signal) {
  let history = sent = [...messages, { role: 'user', content: text }]
  const forms = new Map() // By the id of the call.
  for (; ;) {
    let message
    try {
      message = await exchange(history, signal)
    } catch (error) {
      if (error.cause?.code !== 'invalid_answer') throw error
      const at = Number(error.cause.param.match(/\d+/)) // The pause is still open.
      history[at] = await forms.get(history[at].tool_call_id)(error.message)
      continue
    }
    history = [...history, message]
    if (!message.tool_calls?.length) return history
    history.push(...await Promise.all(message.tool_calls.map(call => {
      if (call.mcp_approval) return ask(call)
      forms.set(call.id, askForServer(call))
      return forms.get(call.id)()
    })))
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
