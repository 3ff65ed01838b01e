from llama_index.core import MockEmbedding, VectorStoreIndex
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import FactExtractionMemoryBlock, Memory, StaticMemoryBlock, VectorMemory
from llama_index.core.retrievers import QueryFusionRetriever
from llama_index.core.schema import TextNode
from llama_index.core.storage.kvstore import SimpleKVStore

import samespan
from tests.support import outline


async def test_only_what_the_cache_lacks_is_an_embedding_call(traced):
    embedder = MockEmbedding(embed_dim=3, model_name="e", embeddings_cache=SimpleKVStore())
    for _ in range(2):
        embedder.get_text_embedding_batch(["rain", "snow"])
        await embedder.aget_query_embedding("sun")
    assert traced.tree() == "embeddings e\nembeddings e"
    assert {span.attributes["gen_ai.embeddings.dimension.count"] for span in traced.spans} == {3}


def test_retrievers_inside_a_retriever(telemetry, model):
    index = VectorStoreIndex([TextNode(id_="n-1", text="Rain.")], embed_model=MockEmbedding(embed_dim=2))
    samespan.instrument_llama_index(capture_content=True)
    fusion = QueryFusionRetriever([index.as_retriever()], model("m"), similarity_top_k=5, num_queries=1)
    (found,) = fusion.retrieve("Oslo")
    assert telemetry.tree() == "retrieval\n  retrieval\n    embeddings"
    outer = telemetry.attributes(telemetry.roots[0])
    assert (outer["gen_ai.retrieval.top_k"], outer["gen_ai.retrieval.query.text"]) == (5, "Oslo")
    assert outer["gen_ai.retrieval.documents"] == [{"id": "n-1", "score": found.score, "content": "Rain."}]


async def test_memory_blocks(traced, model):
    facts = FactExtractionMemoryBlock(llm=model("m", "<facts><fact>Ann lives in Oslo.</fact></facts>"))
    await facts.aput([ChatMessage("I live in Oslo.")])
    memory = Memory.from_defaults(memory_blocks=[StaticMemoryBlock(static_content="Be kind."), facts])
    await memory.aput(ChatMessage("Where do I live?"))
    await memory.aget()
    assert traced.tree() == "create_memory\n  chat m\nsearch_memory"
    search = traced.attributes("search_memory")
    assert search["gen_ai.memory.query.text"] == "Where do I live?"
    assert "Ann lives in Oslo." in repr(search["gen_ai.memory.records"])
    assert "gen_ai.memory.record.count" not in search


async def test_a_vector_memory(traced):
    memory = VectorMemory.from_defaults(embed_model=MockEmbedding(embed_dim=2))
    await memory.aput(ChatMessage("I live in Oslo."))
    assert memory.get() == [] and len(await memory.aget("Where?")) == 1
    assert traced.tree() == outline("""
        create_memory
          embeddings
        search_memory
          retrieval
            embeddings
    """)
    assert traced.attributes("search_memory")["gen_ai.memory.record.count"] == 1
