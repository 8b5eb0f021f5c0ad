package api

import "net/http"

// EraseConversation is the one route of conversations. ListActions reads their calls.
var EraseConversation = declare[ConversationRemoval, ErasedConversation](Operation{
	ID: "erase-conversation", Method: http.MethodDelete, Path: "/conversations/{id}",
	Summary: "Erase a conversation's turns: any, or without the permission one's own",
	Needs:   []Permission{InventoryControl}, Guard: AnyKey, ServedBy: ActionsFunction,
})

// ConversationRemoval is the request of EraseConversation.
type ConversationRemoval struct {
	ID   string `path:"id" maxLength:"200" doc:"Its conversation_id, or the caller's own name for it."`
	User string `query:"user" maxLength:"512" doc:"The end user under whom the caller named it."`
	Why
}

// ErasedConversation says what an erasure removed.
type ErasedConversation struct {
	ID    string `json:"id" doc:"Its conversation_id."`
	Turns int    `json:"turns" doc:"How many stored turns and pauses were erased."`
}
