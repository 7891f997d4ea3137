<tcp_port_secure>$port</tcp_port_secure>
<openSSL>
    <server>
        <certificateFile>$certificate</certificateFile>
        <privateKeyFile>$key</privateKeyFile>
        <verificationMode>none</verificationMode>
    </server>
</openSSL>
