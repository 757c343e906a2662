"""A producer that owns its model, for workers with SUMGATE_GENERATOR=producer.

usage: python producer.py MODEL_URL MODEL
"""

import json
import sys
from urllib.request import Request, urlopen

from sumgate import Client

url, model = sys.argv[1:]
PROMPT = 'Summarise the text as JSON: {"headline": string, "points": [string]}.'

with Client() as client:
    for asked in client.requests():
        wanted = asked.request
        prompt = f"{PROMPT} {wanted.instructions or ''} {wanted.instruction}"
        messages = [
            {"role": "system", "content": prompt},
            {"role": "user", "content": wanted.source},
        ]
        body = json.dumps({"model": model, "messages": messages} | wanted.parameters).encode()
        call = Request(f"{url}/chat/completions", body, {"Content-Type": "application/json"})
        try:
            with urlopen(call, timeout=120) as reply:
                completion = json.load(reply)
            [choice] = completion["choices"]
            answer = {"output": choice["message"]["content"], "usage": completion.get("usage")}
            answer["finish_reason"] = choice["finish_reason"]
        except OSError as error:
            answer = {"error": str(error)}
        client.answer(asked, model=model, **answer)
