package chat_test
