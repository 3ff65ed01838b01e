"""DeepSeek: Chat Completions with its own cache counts, and usage on the chunk that has the finish reason."""

from examples.scripted_model.openai_chat import OpenAIChat


class DeepSeek(OpenAIChat):
    path = r"^/deepseek/.*chat/completions$"

    def last_events(self, answer, finish_chunk):
        yield {**finish_chunk, "usage": answer.reply.usage and self.usage(answer.reply.usage)}

    def usage(self, usage):
        return {
            **super().usage(usage),
            "prompt_cache_hit_tokens": usage.cache_read,
            "prompt_cache_miss_tokens": usage.input - usage.cache_read,
        }
