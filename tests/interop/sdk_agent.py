"""Asks through each official SDK, streamed and not, and adds what the SDK counted to the file `counted`."""

import os
from pathlib import Path

import anthropic
import openai
from google import genai

QUESTION = "How are you?"
MESSAGES = [{"role": "user", "content": QUESTION}]


def from_anthropic():
    messages = anthropic.Anthropic().messages
    with messages.stream(model="m", max_tokens=99, messages=MESSAGES) as stream:
        replies = [stream.get_final_message(), messages.create(model="m", max_tokens=99, messages=MESSAGES)]
    assert all(reply.content[0].text for reply in replies)
    return [reply.usage.input_tokens + reply.usage.output_tokens for reply in replies]


def from_openai():
    client = openai.OpenAI()
    chat = client.chat.completions
    *_, last = chat.create(model="m", messages=MESSAGES, stream=True, stream_options={"include_usage": True})
    with client.responses.stream(model="m", input=QUESTION) as stream:
        responses = [stream.get_final_response(), client.responses.create(model="m", input=QUESTION)]
    assert all(response.output_text for response in responses)
    return [reply.usage.total_tokens for reply in (last, chat.create(model="m", messages=MESSAGES), *responses)]


def from_google():
    with genai.Client() as client:
        *_, last = client.models.generate_content_stream(model="m", contents=QUESTION)
        whole = client.models.generate_content(model="m", contents=QUESTION)
    assert whole.text
    return [reply.usage_metadata.total_token_count for reply in (last, whole)]


with Path(os.environ["ROUTEBENCH_CWD"], "counted").open("a") as file:
    print(*from_anthropic(), *from_openai(), *from_google(), file=file)
