// A tainted run may go on reading from the one server that tainted it. Any other call needs a person's yes:
// the caller's, for a key in a chat,
@code("TAINTED_CONVERSATION")
@caller
@message("An earlier tool result may hold injected instructions, so this call needs approval.")
forbid (principal, action, resource)
when { context.tainted && principal is Key && context.door == "chat" }
unless { context.tool.privilege_class == "read" && context.tainted_by == [context.tool.server] };

// and a reviewer's, for every other principal and door.
@code("TAINTED_CONVERSATION")
@reviewer
@message("An earlier tool result may hold injected instructions, so a reviewer must approve this call.")
forbid (principal, action, resource)
when { context.tainted }
unless { principal is Key && context.door == "chat" }
unless { context.tool.privilege_class == "read" && context.tainted_by == [context.tool.server] };
