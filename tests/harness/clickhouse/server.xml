<clickhouse>
    <logger><level>warning</level><console>1</console></logger>
    $logs
    $cluster
    <!-- As in a packaged server's own configuration. -->
    <access_control_improvements>
        <select_from_system_db_requires_grant>true</select_from_system_db_requires_grant>
        <table_engines_require_grant>false</table_engines_require_grant>
    </access_control_improvements>
    <users_config>config.xml</users_config>
    <profiles>
        <default/>
        <constrained>
            <constraints>
                <log_queries><readonly/></log_queries>
                <max_threads><readonly/></max_threads>
                <max_memory_usage><max>100000000</max></max_memory_usage>
            </constraints>
        </constrained>
        <audited>
            <profile>constrained</profile>
            <constraints>
                <log_queries_cut_to_length><readonly/></log_queries_cut_to_length>
                <mutations_sync><readonly/></mutations_sync>
                <number_of_mutations_to_throw><readonly/></number_of_mutations_to_throw>
            </constraints>
        </audited>
    </profiles>
    <!-- This build cannot store users that SQL creates. Each restricted one has a database of its own name. -->
    <users>
        <!-- listen.sql runs as this user, who cannot have a password. -->
        <default>
            <no_password/>
            <grants>
                <query>GRANT SYSTEM LISTEN ON *.*</query>
                <query>GRANT SELECT ON system.numbers</query>
            </grants>
        </default>
        <admin><password>$password</password></admin>
        <owner>
            <password>$password</password>
            <grants><query>GRANT ALL ON owner.*</query></grants>
        </owner>
        <constrained>
            <password>$password</password>
            <profile>constrained</profile>
            <grants><query>GRANT ALL ON constrained.*</query></grants>
        </constrained>
        <audited>
            <password>$password</password>
            <profile>audited</profile>
            <grants><query>GRANT ALL ON audited.*</query></grants>
        </audited>
        <clerk>
            <password>$password</password>
            <grants><query>GRANT SELECT, INSERT ON clerk.*</query></grants>
        </clerk>
    </users>
</clickhouse>
