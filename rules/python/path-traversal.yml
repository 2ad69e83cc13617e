dimension: security
severity: high
message: A path from the request is opened unchecked
why: A name with `..` or a leading `/` reaches any file. Resolve the path and check that it lies in the intended folder.
calls: [open, flask.send_file, os.remove, shutil.rmtree]
checks: [tainted FIRST, 'not function-like MATCH startswith|is_relative_to|commonpath']
bad: [["def get():\n    return open(os.path.join(ROOT, request.args['name']))"]]
good: ["def get():\n    return open(os.path.join(ROOT, secure_filename(request.args['name'])))"]
