"""AutoGen's local executor. Each has one working folder, so jobs that overlap get one each, which is then kept."""

import asyncio
import os
import tempfile

from answers import HOME, Request
from autogen_core import CancellationToken
from autogen_core.code_executor import CodeBlock
from autogen_ext.code_executors.local import LocalCommandLineCodeExecutor
from worker import PACKAGES, serve_async

idle: list[LocalCommandLineCodeExecutor] = []


async def new_executor() -> LocalCommandLineCodeExecutor:
    executor = LocalCommandLineCodeExecutor(work_dir=tempfile.mkdtemp(dir=HOME))
    await executor.start()
    return executor


async def run(request: Request) -> str:
    executor = idle.pop() if idle else await new_executor()
    result = await executor.execute_code_blocks([CodeBlock(request["code"], "python")], CancellationToken())
    idle.append(executor)
    if result.exit_code:
        raise RuntimeError(f"exit code {result.exit_code}: {result.output}")
    return str(result.output)


os.environ["PYTHONPATH"] = PACKAGES
asyncio.run(serve_async(run))
