"""One warm kernel that all requests share, one at a time."""

import asyncio
from contextlib import suppress
from queue import Empty
from typing import Any, Self

from answers import Request
from jupyter_client import AsyncKernelManager
from worker import serve_async


class Kernel:
    async def start(self) -> Self:
        self.manager = AsyncKernelManager()
        await self.manager.start_kernel(stdout=2)
        self.client = self.manager.client()
        self.client.start_channels()
        self.turn = asyncio.Lock()
        # As `wait_for_ready`, less the 0.2 s that it ends by waiting for further messages.
        while True:
            await self.client.kernel_info(reply=True, timeout=60)
            with suppress(Empty):
                await self.client.get_iopub_msg(timeout=0.05)
                return self

    async def run(self, code: str) -> str:
        printed: list[str] = []

        def collect(message: dict[str, Any]) -> None:
            if message["msg_type"] == "stream" and message["content"]["name"] == "stdout":
                printed.append(message["content"]["text"])

        async with self.turn:
            reply = await self.client.execute_interactive(
                code, store_history=False, allow_stdin=False, output_hook=collect, timeout=60
            )
        if reply["content"]["status"] != "ok":
            raise RuntimeError(reply["content"])
        return "".join(printed)

    async def stop(self) -> None:
        self.client.stop_channels()
        await self.manager.shutdown_kernel(now=True)


async def main() -> None:
    kernels = [await Kernel().start()]

    async def run(request: Request) -> str:
        if request.get("kernel") == "stop":
            await kernels.pop().stop()
            return ""
        if request.get("kernel") == "start":
            kernels.append(await Kernel().start())
        return await kernels[-1].run(request["code"])

    await serve_async(run)
    for kernel in kernels:
        await kernel.stop()


asyncio.run(main())
