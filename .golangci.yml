version: "2"

run:
  tests: true
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
  uniq-by-line: false

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [toolgate]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forbidigo
    - gocheckcompilerdirectives
    - godox
    - intrange
    - misspell
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  exclusions:
    rules:
      - { linters: [forbidigo], text: only the gate, path: ^shared/gate/ }
      - { linters: [forbidigo], text: only the gate, path: '^shared/(mcpclient|upstream)/.*_test\.go$' }
      - { linters: [forbidigo], text: egress.Guard, path: '^(shared/egress/|shared/api/client\.go$|infra/)|_test\.go$' }
      # A test's helper may name a value that its callers happen to share, and a request made for a recorder is never sent.
      - { linters: [unparam], text: always, path: _test\.go$ }
      - { linters: [noctx], text: httptest\.NewRequest, path: _test\.go$ }
      # staticcheck does not know this option of go-json-experiment.
      - { linters: [staticcheck], text: "SA5008: .* `embed` tag option" }
      # Other people's words, as they write them.
      - { linters: [misspell], path: '^(shared/classify|functions/discovery/adapter)/' }

  settings:
    errcheck:
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close

    exhaustive:
      default-signifies-exhaustive: true
      ignore-enum-types: jsontext\.Kind$

    misspell:
      locale: UK
      # HTTP's, MCP's, Go's and go-jose's own words.
      ignore-rules: [authorization, unauthorized, initialize, initialized, canceled, serialize]

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: blank-imports
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-strings
        - name: errorf
        - name: exported
          arguments: [disable-stuttering-check]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^mcpclient\.Session\.(CallTool|ReadResource|GetPrompt)$
          msg: only the gate calls tools
        - pattern: ^http\.(Client|Transport|DefaultClient|DefaultTransport|Get|Head|Post|PostForm)(\..+)?$|^http\.RoundTripper\.RoundTrip$
          pkg: ^net/http$
          msg: outbound requests go through egress.Guard
        - pattern: ^(net|tls)\.Dial.*$|^httputil\.(NewSingleHost)?ReverseProxy$|^mcp\.(StreamableClient|SSEClient)Transport$
          msg: outbound connections go through egress.Guard

    depguard:
      rules:
        # Functions never import each other. A new function needs a rule of its own.
        function-admin:
          files: ["${base-path}/functions/admin/**"]
          list-mode: lax
          allow: [toolgate/functions/admin]
          deny: &other-functions
            - { pkg: toolgate/functions, desc: "functions never import each other: move what two need to shared" }
        function-chat:
          files: ["${base-path}/functions/chat/**"]
          list-mode: lax
          allow: [toolgate/functions/chat]
          deny: *other-functions
        function-discovery:
          files: ["${base-path}/functions/discovery/**"]
          list-mode: lax
          allow: [toolgate/functions/discovery]
          deny: *other-functions
        function-actions:
          files: ["${base-path}/functions/actions/**"]
          list-mode: lax
          allow: [toolgate/functions/actions]
          deny: *other-functions
        function-approvals:
          files: ["${base-path}/functions/approvals/**"]
          list-mode: lax
          allow: [toolgate/functions/approvals]
          deny: *other-functions
        function-mcp:
          files: ["${base-path}/functions/mcp/**"]
          list-mode: lax
          allow: [toolgate/functions/mcp]
          deny: *other-functions
        function-identity:
          files: ["${base-path}/functions/identity/**"]
          list-mode: lax
          allow: [toolgate/functions/identity]
          deny: *other-functions
        function-portal:
          files: ["${base-path}/functions/portal/**"]
          list-mode: lax
          allow: [toolgate/functions/portal]
          deny: *other-functions
        function-sealer:
          files: ["${base-path}/functions/sealer/**"]
          list-mode: lax
          allow: [toolgate/functions/sealer]
          deny: *other-functions
        function-tunnel:
          files: ["${base-path}/functions/tunnel/**"]
          list-mode: lax
          allow: [toolgate/functions/tunnel]
          deny: *other-functions
        function-without-a-rule:
          files: ["${base-path}/functions/**", "!${base-path}/functions/{actions,admin,approvals,chat,discovery,identity,mcp,portal,sealer,tunnel}/**"]
          deny: *other-functions

        shared:
          files: ["${base-path}/shared/**"]
          deny:
            - { pkg: toolgate/functions, desc: shared never imports a function }

        deployed:
          files: ["${base-path}/{functions,shared}/**", "!$test"]
          deny:
            - { pkg: toolgate/infra, desc: only tests may import infra }
            - { pkg: toolgate/shared/table/bolt, desc: no function links bbolt }
            - { pkg: github.com/openai/, desc: no function links a provider's SDK }
            - { pkg: github.com/sashabaranov/go-openai, desc: no function links a provider's SDK }
            - { pkg: github.com/anthropics/, desc: no function links a provider's SDK }
        # The two libraries differ on repeated names, letter case and broken Unicode, so what one had checked the other
        # could read as something else. Tests keep encoding/json, as an independent reader.
        one-json-library:
          files: [$all, "!${base-path}/infra/e2e/**", "!$test"]
          deny:
            - { pkg: encoding/json, desc: use github.com/go-json-experiment/json or shared/rawjson }
        bbolt:
          files: ["${base-path}/{functions,shared}/**", "!${base-path}/shared/table/bolt/**", "!$test"]
          deny:
            - { pkg: go.etcd.io/bbolt, desc: no function links bbolt }

        # In shared, a line imports only the lines below it, and a subpackage also its parent:
        #
        #   0  upstream simulation
        #   1  stack
        #   2  gate, and below it history and conversation
        #   3  policy approval registry mcpclient rest connection
        #   4  auth vault classify inspect flow schema search tunnel, and above vault oauthclient/held
        #   5  evidence outbox lease oauthclient
        #   6  table egress web lambdahttp principal
        #   7  api disk ids jobs rawjson redact toolname
        #
        # A package on no line is held to the rule of line 7.
        line-1:
          files: ["${base-path}/shared/stack/**", "!$test"]
          deny:
            - { pkg: toolgate/shared/upstream, desc: &downwards a line of shared imports only the lines below it }
            - { pkg: toolgate/shared/simulation, desc: *downwards }
        line-2:
          files: ["${base-path}/shared/{gate,history,conversation}/**", "!$test"]
          deny:
            - { pkg: toolgate/shared/upstream, desc: *downwards }
            - { pkg: toolgate/shared/simulation, desc: *downwards }
            - { pkg: toolgate/shared/stack, desc: *downwards }
        line-3:
          files: ["${base-path}/shared/{policy,approval,registry,mcpclient,rest,connection}/**", "!$test"]
          list-mode: lax
          deny: &all-of-shared
            - { pkg: toolgate/shared, desc: *downwards }
          allow: [
            toolgate/shared/auth, toolgate/shared/vault, toolgate/shared/classify, toolgate/shared/inspect, toolgate/shared/schema,
            toolgate/shared/flow, toolgate/shared/tunnel,
            toolgate/shared/evidence, toolgate/shared/outbox, toolgate/shared/lease, toolgate/shared/oauthclient,
            toolgate/shared/table, toolgate/shared/egress, toolgate/shared/web, toolgate/shared/lambdahttp, toolgate/shared/principal,
            toolgate/shared/api, toolgate/shared/disk, toolgate/shared/ids, toolgate/shared/jobs, toolgate/shared/rawjson, toolgate/shared/redact,
            toolgate/shared/toolname]
        line-4:
          files: ["${base-path}/shared/{auth,classify,inspect,flow,schema,search,tunnel}/**", "${base-path}/shared/vault/*.go", "!$test"]
          list-mode: lax
          deny: *all-of-shared
          allow: [
            toolgate/shared/evidence, toolgate/shared/outbox, toolgate/shared/lease, toolgate/shared/oauthclient$,
            toolgate/shared/table, toolgate/shared/egress, toolgate/shared/web, toolgate/shared/lambdahttp, toolgate/shared/principal,
            toolgate/shared/api, toolgate/shared/disk, toolgate/shared/ids, toolgate/shared/jobs, toolgate/shared/rawjson, toolgate/shared/redact]
        line-4-above-vault:
          files: ["${base-path}/shared/{vault,oauthclient}/*/**", "!$test"]
          list-mode: lax
          deny: *all-of-shared
          allow: [
            toolgate/shared/vault$,
            toolgate/shared/evidence, toolgate/shared/outbox, toolgate/shared/lease, toolgate/shared/oauthclient$,
            toolgate/shared/table, toolgate/shared/egress, toolgate/shared/web, toolgate/shared/lambdahttp, toolgate/shared/principal,
            toolgate/shared/api, toolgate/shared/disk, toolgate/shared/ids, toolgate/shared/jobs, toolgate/shared/rawjson, toolgate/shared/redact]
        line-5:
          files: ["${base-path}/shared/{evidence,outbox,lease}/**", "${base-path}/shared/oauthclient/*.go", "!$test"]
          list-mode: lax
          deny: *all-of-shared
          allow: [
            toolgate/shared/table, toolgate/shared/egress, toolgate/shared/web, toolgate/shared/lambdahttp, toolgate/shared/principal,
            toolgate/shared/api, toolgate/shared/disk, toolgate/shared/ids, toolgate/shared/jobs, toolgate/shared/rawjson, toolgate/shared/redact]
        line-6:
          files: ["${base-path}/shared/{egress,web,lambdahttp,principal}/**", "${base-path}/shared/table/*.go", "!$test"]
          list-mode: lax
          deny: *all-of-shared
          allow: [toolgate/shared/api, toolgate/shared/disk, toolgate/shared/ids, toolgate/shared/jobs, toolgate/shared/rawjson, toolgate/shared/redact]
        line-6-within-table:
          files: ["${base-path}/shared/table/*/**", "!$test"]
          list-mode: lax
          deny: *all-of-shared
          allow: [
            toolgate/shared/table$,
            toolgate/shared/api, toolgate/shared/disk, toolgate/shared/ids, toolgate/shared/jobs, toolgate/shared/rawjson, toolgate/shared/redact]
        line-7:
          files:
            - "${base-path}/shared/**"
            - "!${base-path}/shared/{upstream,simulation,stack,gate,history,conversation,policy,approval,registry,mcpclient,rest,connection}/**"
            - "!${base-path}/shared/{auth,vault,classify,inspect,flow,schema,search,tunnel,evidence,outbox,lease,oauthclient,table,egress,web,lambdahttp,principal}/**"
            - "!$test"
          deny: *all-of-shared
