from kitchen import TOOLS
from semantic_kernel import Kernel
from semantic_kernel.agents import AgentGroupChat, ChatCompletionAgent
from semantic_kernel.agents.strategies import TerminationStrategy
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
from semantic_kernel.functions import KernelPlugin, kernel_function

service = OpenAIChatCompletion(ai_model_id="m")
plugin = KernelPlugin(name="Kitchen", functions=[kernel_function(tool) for tool in TOOLS])
agent = ChatCompletionAgent(service=service, name="Cook", instructions="You cook.", plugins=[plugin])


async def wrapped(messages):
    return str(await agent.get_response(messages[-1]["content"]))


class Approval(TerminationStrategy):
    async def should_agent_terminate(self, agent, history):
        return "approved" in history[-1].content


critic = ChatCompletionAgent(service=service, name="Critic", instructions="You taste.")
group = AgentGroupChat([agent, critic], Approval(agents=[critic], maximum_iterations=4))
chef = ChatCompletionAgent(service=service, name="Chef", instructions="You delegate.", plugins=[agent])


def ending():
    async def stop(context, next):
        await next(context)
        context.terminate = True

    kernel = Kernel()
    kernel.add_filter("auto_function_invocation", stop)
    return ChatCompletionAgent(kernel=kernel, service=service, name="Cook", plugins=[plugin])
