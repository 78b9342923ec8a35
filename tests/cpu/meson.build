suites += {'cpu': {'kind': 'api', 'sources': files('compiler.cpp', 'running.cpp'), 'sanitize': true}}
