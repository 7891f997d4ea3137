<macros><shard>$shard</shard><replica>r$replica</replica></macros>
<remote_servers><main>$shards</main></remote_servers>
