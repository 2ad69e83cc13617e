dimension: performance
severity: medium
message: "`$CALLEE` blocks the event loop until it is done"
why: While this call waits, no other task runs. Use an asynchronous client, or `asyncio.to_thread`.
aka: [ASYNC210, ASYNC220, ASYNC221]
calls: [requests.get, requests.post, requests.put, requests.patch, requests.delete, requests.request, urllib.request.urlopen, subprocess.run, subprocess.call, subprocess.check_call, subprocess.check_output, os.system]
checks: [in-async]
bad: [["import requests\nasync def f():\n    requests.get(url)"]]
good: ["import requests\nasync def f():\n    await to_thread(lambda: requests.get(url))"]
