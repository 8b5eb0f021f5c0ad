// An unregistered server is only for keys, and only where the organisation allows it.
@code("UNREGISTERED_MCP_SERVER")
@message("This MCP server is not registered with the organisation, and may not be used until it is.")
forbid (principal, action, resource)
unless { context.tool.registered }
unless { principal is Key && context.allow_unregistered };
