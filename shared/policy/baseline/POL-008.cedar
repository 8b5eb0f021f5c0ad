// A destructive, financial or admin tool needs a reviewer, except for a key in a chat or an action.
@code("HIGH_PRIVILEGE_TOOL")
@reviewer
@message("A reviewer must approve calls to destructive, financial and admin tools.")
forbid (principal, action, resource)
unless { principal is Key && ["chat", "actions"].contains(context.door) }
unless { ["read", "write"].contains(context.tool.privilege_class) };
