({{ columns | join(", ") | sql }}) IN {{ rows }}
